#ifndef TPK_UTIL_PIPE_H
#define TPK_UTIL_PIPE_H

#include <fcntl.h>

/* A wider pipe means fewer context switches. Any other file stays as it is. */
static inline void tpk_widen_pipe(int descriptor)
{
    (void)fcntl(descriptor, F_SETPIPE_SZ, 1 << 19);
}

#endif
