/* The worker's side of the control socket. Any thread may report. */
#pragma once

#include "backends/control.h"

void gb_report_hello_send(const gb_error *outcome, bool hotplug, const gb_vec *facts);
void gb_report_started(uint64_t ticket);
void gb_report_done_send(gb_report_done done, const gb_error *outcome, const gb_vec *log);

/* The daemon reuses a dispatch's memory only after its report. That orders two threads' accesses by
 * way of another process; calling this after reading an order makes it so within this one. */
void gb_reports_fence(void);

/* Ends the process because the daemon's orders cannot be followed. */
_Noreturn void gb_worker_give_up(const char *reason);
