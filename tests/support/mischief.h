/* The test kernel: y = 2x + b, unless an element of x asks for trouble. Since the data decides,
 * good and bad jobs can share a launch. */
#pragma once

enum mischief {
    CRASH = -1,
    SPIN = -2,
    OVERRUN = -3, /* writes on past the end of y */
    /* Only in the native kernel: */
    ABORT = -4,
    EXIT = -5,
    WRITE_INPUT = -6,
    GARBLE = -7, /* writes nonsense to the worker's socket */
    REFUSE = -8, /* in validate */
    TALLY = -9,  /* adds a byte to the file "tally" */
    CHATTER = -10,
    DIAL = -11,  /* logs whether it can make a network socket */
    FORGE = -12, /* prints what looks like a line of the daemon's log */
};
