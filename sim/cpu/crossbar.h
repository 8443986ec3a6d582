/* gem5's crossbar, from up to two senders to one receiver. Requests share a layer, and each sender
 * has its own for responses. A layer is busy for a header and the data of each packet. */
#ifndef SIM_CPU_CROSSBAR_H
#define SIM_CPU_CROSSBAR_H

#include "cpu/config.h"
#include "cpu/engine.h"

struct cpu_crossbar_input {
    struct cpu_crossbar *crossbar;
    struct cpu_port cpu_side; /* takes requests */
    struct cpu_port mem_side; /* takes responses */
    struct cpu_queue responses;
    uint64_t free_at;
};

struct cpu_crossbar {
    struct cpu_engine *engine;
    struct cpu_crossbar_config config;
    struct cpu_clock clock;
    struct cpu_clock flits; /* its period is the width */
    const struct cpu_port *below;
    bool drops_clean_writebacks; /* as memory has those lines already */
    uint64_t free_at;
    struct cpu_crossbar_input inputs[CPU_SIDES];
};

void cpu_crossbar_init(struct cpu_crossbar *crossbar, struct cpu_engine *engine,
                       const struct cpu_crossbar_config *config, const struct cpu_port *below,
                       bool drops_clean_writebacks);

/* A zeroed crossbar is allowed. */
void cpu_crossbar_free(struct cpu_crossbar *crossbar);

#endif
