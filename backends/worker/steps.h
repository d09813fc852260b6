/* Hands a dispatch's steps to the backend. */
#pragma once

#include "backends/worker/runner.h"

/* The operands have their memory. Nothing is under way on return, even after a failure. */
gb_status gb_steps_run(gb_runner *runner, gb_report_done *done, gb_error *err);
