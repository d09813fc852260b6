/* Runs dispatches on one slot. */
#pragma once

#include "backends/worker/kernels.h"

typedef struct gb_runner {
    const gb_worker *worker;
    gb_slot *slot;

    /* The dispatch in hand. The vectors keep their memory from one to the next. */
    gb_order_dispatch order;
    gb_vec kernels;         /* gb_defined * */
    gb_vec temporary_sizes; /* uint64_t */
    gb_vec steps;           /* gb_step */
    gb_vec operands;        /* gb_operand */
    gb_vec args;            /* gb_launch_arg, one for each operand */
    gb_vec temporaries;     /* gb_memory * */
    gb_vec log;
} gb_runner;

/* Copies a dispatch and looks up what it names. For the thread that is reading orders. */
void gb_runner_take(gb_runner *runner, gb_bytes order);

/* Runs it and reports. Other threads may read orders meanwhile. */
void gb_runner_run(gb_runner *runner);
