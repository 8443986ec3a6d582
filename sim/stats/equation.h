/* A formula's text, compiled so that it can be evaluated on any snapshot. */
#ifndef SIM_STATS_EQUATION_H
#define SIM_STATS_EQUATION_H

#include "stats/registry.h"

struct stats_equation;

/* Returns NULL if the text is wrong or memory runs out. Release the result with free(). */
struct stats_equation *stats_equation_compile(const struct stats_registry *registry,
                                              const char *group, const char *text);

/* Gives one of `length` elements, for which a vector of that length stands for its own element.
 * With a `length` of 1, every vector stands for its sum. A division by zero gives NaN. */
double stats_equation_element(const struct stats_equation *equation, const double *snapshot,
                              size_t element, size_t length);

#endif
