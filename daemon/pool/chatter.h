/* What a worker prints. It passes through the daemon's log line by line, so that no kernel or
 * driver can forge a line, flood the log, or hold the log's own descriptor. */
#pragma once

/* Takes the reading end of a pipe, and goes away by itself when that ends. */
void gbd_chatter_follow(int fd, int pid);
