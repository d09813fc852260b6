#pragma once

#include <stdio.h>

/* In Prometheus's text format. */
void gbd_metrics_write(FILE *out);
