#include "stats/equation.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_STEPS = 64, MAX_DEPTH = 8, PUSH_NUMBER = 'n', PUSH_SUM = 's' };

struct range {
    size_t first;
    size_t count;
};

/* One step in postfix order: an operator's character, or a push. */
struct step {
    char operation;
    double number;
    size_t offset;
    size_t row_size;
    struct range rows;
    struct range columns;
};

struct stats_equation {
    size_t count;
    struct step steps[];
};

struct compiler {
    const struct stats_registry *registry;
    const char *group;
    const char *next;
    struct step *steps; /* MAX_STEPS of them */
    size_t count;
    char waiting[MAX_STEPS]; /* operators and open brackets */
    size_t waiting_count;
    int depth; /* of the stack when the steps so far have run */
};

static bool emit(struct compiler *compiler, struct step step)
{
    compiler->depth += step.operation == PUSH_NUMBER || step.operation == PUSH_SUM ? 1 : -1;
    if (compiler->count == MAX_STEPS || compiler->depth < 1 || compiler->depth > MAX_DEPTH) {
        return false;
    }
    compiler->steps[compiler->count++] = step;
    return true;
}

/* Narrows `range` to the subname in brackets, if one follows. */
static bool read_subscript(struct compiler *compiler, const char *const *names, struct range *range)
{
    if (*compiler->next != '[') {
        return true;
    }
    const char *name = compiler->next + 1;
    size_t length = strcspn(name, "]");
    if (name[length] != ']') {
        return false;
    }
    compiler->next = name + length + 1;
    for (size_t i = 0; names && i < range->count; i++) {
        if (strncmp(names[i], name, length) == 0 && names[i][length] == '\0') {
            *range = (struct range){i, 1};
            return true;
        }
    }
    return length == 1 && *name == '*';
}

static bool read_statistic(struct compiler *compiler)
{
    const char *name = compiler->next;
    while (isalnum((unsigned char)*compiler->next) || *compiler->next == '_' ||
           *compiler->next == '.') {
        compiler->next++;
    }

    char path[STATS_NAME_SIZE];
    (void)snprintf(path, sizeof path, "%s.%.*s", compiler->group, (int)(compiler->next - name),
                   name);
    const struct stats_entry *entry = stats_find(compiler->registry, path);
    if (!entry) {
        entry = stats_find(compiler->registry, path + strlen(compiler->group) + 1);
    }
    if (!entry || entry->spec.kind == STATS_DISTRIBUTION) {
        return false;
    }

    struct step step = {
        .operation = PUSH_SUM,
        .offset = entry->offset,
        .row_size = entry->spec.columns,
        .rows = {0, entry->spec.length},
        .columns = {0, entry->spec.columns},
    };
    return read_subscript(compiler, entry->spec.subnames, &step.rows) &&
           read_subscript(compiler, entry->spec.y_subnames, &step.columns) && emit(compiler, step);
}

static int precedence(char operation)
{
    if (operation == '*' || operation == '/') {
        return 2;
    }
    return operation == '(' ? 0 : 1;
}

static bool emit_waiting(struct compiler *compiler, int least_precedence)
{
    while (compiler->waiting_count > 0) {
        char operation = compiler->waiting[compiler->waiting_count - 1];
        if (precedence(operation) < least_precedence) {
            break;
        }
        compiler->waiting_count--;
        if (!emit(compiler, (struct step){.operation = operation})) {
            return false;
        }
    }
    return true;
}

static bool read_token(struct compiler *compiler)
{
    char first = *compiler->next;
    if (isalpha((unsigned char)first)) {
        return read_statistic(compiler);
    }
    if (isdigit((unsigned char)first)) {
        char *end = NULL;
        double number = strtod(compiler->next, &end);
        compiler->next = end;
        return emit(compiler, (struct step){.operation = PUSH_NUMBER, .number = number});
    }
    compiler->next++;
    if (first == ' ') {
        return true;
    }
    if (first == ')') {
        return emit_waiting(compiler, 1) && compiler->waiting_count-- > 0;
    }
    if (!strchr("(+-*/", first) || compiler->waiting_count == MAX_STEPS) {
        return false;
    }
    if (first != '(' && !emit_waiting(compiler, precedence(first))) {
        return false;
    }
    compiler->waiting[compiler->waiting_count++] = first;
    return true;
}

struct stats_equation *stats_equation_compile(const struct stats_registry *registry,
                                              const char *group, const char *text)
{
    struct step steps[MAX_STEPS];
    struct compiler compiler = {registry, group, text, .steps = steps};
    while (*compiler.next) {
        if (!read_token(&compiler)) {
            return NULL;
        }
    }
    if (!emit_waiting(&compiler, 1) || compiler.waiting_count > 0 || compiler.depth != 1) {
        return NULL;
    }

    size_t bytes = compiler.count * sizeof *compiler.steps;
    struct stats_equation *equation = malloc(sizeof *equation + bytes);
    if (equation) {
        equation->count = compiler.count;
        memcpy(equation->steps, compiler.steps, bytes);
    }
    return equation;
}

static double sum_of(const struct step *step, const double *snapshot)
{
    double sum = 0;
    for (size_t row = step->rows.first; row < step->rows.first + step->rows.count; row++) {
        const double *values = snapshot + step->offset + row * step->row_size + step->columns.first;
        for (size_t column = 0; column < step->columns.count; column++) {
            sum += values[column];
        }
    }
    return sum;
}

static double apply(char operation, double left, double right)
{
    switch (operation) {
    case '+':
        return left + right;
    case '-':
        return left - right;
    case '*':
        return left * right;
    default:
        return right == 0 ? NAN : left / right;
    }
}

double stats_equation_element(const struct stats_equation *equation, const double *snapshot,
                              size_t element, size_t length)
{
    double stack[MAX_DEPTH] = {0};
    size_t depth = 0;
    for (const struct step *step = equation->steps; step < equation->steps + equation->count;
         step++) {
        if (step->operation == PUSH_NUMBER) {
            stack[depth++] = step->number;
        } else if (step->operation == PUSH_SUM) {
            const bool is_alike = length > 1 && step->rows.count == length && step->row_size == 1;
            stack[depth++] = is_alike ? snapshot[step->offset + element] : sum_of(step, snapshot);
        } else if (depth >= 2) {
            depth--;
            stack[depth - 1] = apply(step->operation, stack[depth - 1], stack[depth]);
        }
    }
    return stack[0];
}
