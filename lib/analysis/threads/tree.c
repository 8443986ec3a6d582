/* Nearest threads by the sum of differences.
 *
 * Two lower bounds spare nearly all exact distances. A k-d tree over the threads' features rules
 * out boxes, which is enough for regular traces. Each leaf also holds its threads as bytes, scaled
 * to its box, and those rule out single threads at about one cycle each. */
#include "analysis/threads/sad.h"
#include "analysis/threads/search.h"
#include "util/bits.h"
#include "util/buffer.h"
#include <stdlib.h>

enum {
    LEAF_SIZE = 256,
    FREE_DEPTH = 48, /* past this, splits go by rank, which bounds the depth */
    MAX_DEPTH = FREE_DEPTH + 32,
    CACHE_LINE = 64
};

/* Keeps a sum over all features within 64 bits. */
#define GREATEST_GAP (UINT64_MAX / TPK_MAX_FEATURES)

typedef struct node {
    uint32_t first, count; /* its part of the order */
    uint32_t remaining;    /* threads not removed */
    uint32_t least_thread;
    uint32_t right; /* the left child is the next node; 0 in a leaf */
    uint32_t shift; /* of a leaf: one step of its bytes is 1 << shift */
    uint32_t slack; /* of a leaf: the steps that rounding can add to a distance */
    size_t codes;   /* of a leaf: where its bytes start */
} node;

typedef struct tree {
    tpk_search base;
    size_t width;
    uint64_t *features;
    uint32_t *order, *place_of;
    tpk_buffer nodes;
    tpk_buffer boxes; /* for each node, its least features and then its greatest */
    uint8_t *codes;
    size_t code_size;
    tpk_sad_kernel *sad;
} tree;

TPK_INLINE node *node_at(const tree *index, size_t number)
{
    return (node *)index->nodes.data + number;
}

TPK_INLINE const uint64_t *box_of(const tree *index, size_t number)
{
    return (const uint64_t *)index->boxes.data + number * 2 * index->width;
}

TPK_INLINE const uint64_t *features_of(const tree *index, size_t thread)
{
    return index->features + thread * index->width;
}

TPK_CLONED static void measure_box(const tree *index, node *part, uint64_t *restrict least,
                                   uint64_t *restrict greatest)
{
    const size_t width = index->width;
    memset(least, 0xff, width * sizeof *least);
    memset(greatest, 0, width * sizeof *greatest);
    for (size_t i = part->first; i < part->first + part->count; i++) {
        const uint32_t thread = index->order[i];
        const uint64_t *features = features_of(index, thread);
        for (size_t k = 0; k < width; k++) {
            least[k] = features[k] < least[k] ? features[k] : least[k];
            greatest[k] = features[k] > greatest[k] ? features[k] : greatest[k];
        }
        part->least_thread = thread < part->least_thread ? thread : part->least_thread;
    }
}

typedef struct axis {
    const uint64_t *first; /* this feature of thread 0 */
    size_t width;
} axis;

static int compare_along(const void *left_item, const void *right_item, void *context)
{
    const axis *along = context;
    const uint32_t left = *(const uint32_t *)left_item;
    const uint32_t right = *(const uint32_t *)right_item;
    const uint64_t left_value = along->first[left * along->width];
    const uint64_t right_value = along->first[right * along->width];
    if (left_value != right_value) {
        return left_value < right_value ? -1 : 1;
    }
    return (left > right) - (left < right);
}

/* Moves the threads that are at most `limit` to the front, and counts them. */
static uint32_t partition(uint32_t *threads, uint32_t count, const axis *along, uint64_t limit)
{
    uint32_t low = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t thread = threads[i];
        threads[i] = threads[low];
        threads[low] = thread;
        low += along->first[thread * along->width] <= limit;
    }
    return low;
}

/* Adds the node's box. Returns the size of its left child, or 0 for a leaf. Cutting the widest side
 * in the middle parts far-apart arrays first, and so keeps the leaves' scales fine. */
static uint32_t shape_node(tree *index, node *part, uint64_t *least, unsigned depth)
{
    const uint64_t *greatest = least + index->width;
    measure_box(index, part, least, least + index->width);
    size_t widest = 0;
    for (size_t k = 0; k < index->width; k++) {
        widest = greatest[k] - least[k] > greatest[widest] - least[widest] ? k : widest;
        part->slack += greatest[k] != least[k];
    }
    const uint64_t range = greatest[widest] - least[widest];
    axis along = {index->features + widest, index->width};
    uint32_t *threads = index->order + part->first;
    if (part->count > LEAF_SIZE && range > 0 && depth < FREE_DEPTH) {
        return partition(threads, part->count, &along, least[widest] + range / 2);
    }
    qsort_r(threads, part->count, sizeof *threads, compare_along, &along);
    if (part->count > LEAF_SIZE) {
        return part->count / 2;
    }
    part->shift = range > UINT8_MAX ? tpk_bit_width(range) - 8 : 0;
    part->slack = part->shift > 0 ? part->slack : 0;
    part->codes = index->code_size;
    index->code_size +=
        (part->count + TPK_SAD_BLOCK - 1) / TPK_SAD_BLOCK * TPK_SAD_BLOCK * index->width;
    return 0;
}

static bool build(tree *index, uint32_t first, uint32_t count, unsigned depth)
{
    const size_t number = index->nodes.size / sizeof(node);
    node *part = tpk_buffer_extend(&index->nodes, sizeof *part);
    uint64_t *box = tpk_buffer_extend(&index->boxes, 2 * index->width * sizeof *box);
    if (part == NULL || box == NULL) {
        return false;
    }
    *part = (node){.first = first, .count = count, .remaining = count, .least_thread = UINT32_MAX};
    const uint32_t left = shape_node(index, part, box, depth);
    if (left == 0) {
        return true;
    }
    if (!build(index, first, left, depth + 1)) {
        return false;
    }
    node_at(index, number)->right = (uint32_t)(index->nodes.size / sizeof(node));
    return build(index, first + left, count - left, depth + 1);
}

TPK_INLINE uint64_t clamp(uint64_t value, uint64_t least, uint64_t greatest)
{
    const uint64_t raised = value > least ? value : least;
    return raised < greatest ? raised : greatest;
}

/* The bytes of the point in the leaf's box that is nearest to the features. */
TPK_INLINE void quantise(const tree *index, size_t number, const uint64_t *features,
                         uint8_t *restrict bytes)
{
    typedef uint64_t words __attribute__((vector_size(8 * TPK_FEATURE_GROUP)));
    typedef uint8_t octets __attribute__((vector_size(TPK_FEATURE_GROUP)));
    const size_t width = index->width;
    const uint64_t *least = box_of(index, number);
    const uint64_t shift = node_at(index, number)->shift;
    for (size_t group = 0; group < width; group += TPK_FEATURE_GROUP) {
        words steps;
        for (size_t i = 0; i < TPK_FEATURE_GROUP; i++) {
            const size_t k = group + i;
            steps[i] = (clamp(features[k], least[k], least[width + k]) - least[k]) >> shift;
        }
        const octets narrow = __builtin_convertvector(steps, octets);
        memcpy(bytes + group, &narrow, sizeof narrow);
    }
}

TPK_CLONED static void encode_leaves(tree *index)
{
    memset(index->codes, 0, index->code_size);
    for (size_t number = 0; number < index->nodes.size / sizeof(node); number++) {
        const node *leaf = node_at(index, number);
        for (uint32_t i = 0; i < leaf->count && leaf->right == 0; i++) {
            const uint32_t thread = index->order[leaf->first + i];
            uint8_t bytes[TPK_MAX_FEATURES];
            quantise(index, number, features_of(index, thread), bytes);
            for (size_t k = 0; k < index->width; k += TPK_FEATURE_GROUP) {
                memcpy(index->codes + leaf->codes + tpk_sad_place(i, k, index->width), bytes + k,
                       TPK_FEATURE_GROUP);
            }
            index->place_of[thread] = leaf->first + i;
        }
    }
}

typedef struct query {
    const tree *index;
    uint32_t thread;
    const uint64_t *features;
    uint32_t first_seed, seed_count; /* places in the order that have been tried */
    tpk_nearest *nearest;
} query;

typedef struct visit {
    uint64_t gap; /* from the query to the node's box */
    size_t number;
} visit;

TPK_INLINE visit approach(const query *asked, size_t number)
{
    const size_t width = asked->index->width;
    const uint64_t *least = box_of(asked->index, number);
    uint64_t sum = 0;
    for (size_t k = 0; k < width; k++) {
        const uint64_t value = asked->features[k];
        const uint64_t gap = (value > least[k] ? value : least[k]) -
                             (value < least[width + k] ? value : least[width + k]);
        sum += gap < GREATEST_GAP ? gap : GREATEST_GAP;
    }
    return (visit){sum, number};
}

static void try_thread(const query *asked, uint32_t thread)
{
    if (thread != asked->thread && !asked->index->base.removed[thread]) {
        const tpk_sum distance =
            tpk_vectors_distance(asked->index->base.vectors, asked->thread, thread);
        if (tpk_nearest_admits(asked->nearest, distance, thread)) {
            tpk_nearest_insert(asked->nearest, distance, thread);
        }
    }
}

/* The greatest sum of bytes that a thread in the leaf can have and still be admitted. */
TPK_INLINE uint16_t greatest_sum(const query *asked, const node *leaf, uint64_t gap)
{
    const tpk_sum steps = (asked->nearest->worst - gap) >> leaf->shift;
    return steps < UINT16_MAX - leaf->slack ? (uint16_t)(steps + leaf->slack) : UINT16_MAX;
}

TPK_INLINE uint32_t sums_up_to(const uint16_t *sums, uint16_t limit)
{
    uint16_t least = UINT16_MAX;
    for (size_t i = 0; i < TPK_SAD_BLOCK; i++) {
        least = sums[i] < least ? sums[i] : least;
    }
    uint32_t found = 0;
    if (least <= limit) {
        for (uint32_t i = 0; i < TPK_SAD_BLOCK; i++) {
            found |= (uint32_t)(sums[i] <= limit) << i;
        }
    }
    return found;
}

TPK_INLINE void scan_leaf(const query *asked, visit at)
{
    const tree *index = asked->index;
    const node *leaf = node_at(index, at.number);
    const size_t block_count = (leaf->count + TPK_SAD_BLOCK - 1) / TPK_SAD_BLOCK;
    uint8_t bytes[TPK_MAX_FEATURES];
    uint16_t sums[LEAF_SIZE];
    quantise(index, at.number, asked->features, bytes);
    index->sad(index->codes + leaf->codes, block_count, bytes, index->width, sums);
    uint16_t limit = greatest_sum(asked, leaf, at.gap);
    for (uint32_t first = 0; first < leaf->count; first += TPK_SAD_BLOCK) {
        for (uint32_t found = sums_up_to(sums + first, limit); found != 0; found &= found - 1) {
            const uint32_t i = first + tpk_first_lane(found);
            if (i >= leaf->count || leaf->first + i - asked->first_seed < asked->seed_count) {
                continue;
            }
            const uint32_t thread = index->order[leaf->first + i];
            const tpk_sum steps = sums[i] > leaf->slack ? sums[i] - leaf->slack : 0;
            if (tpk_nearest_admits(asked->nearest, at.gap + (steps << leaf->shift), thread)) {
                try_thread(asked, thread);
                limit = greatest_sum(asked, leaf, at.gap);
            }
        }
    }
}

TPK_CLONED static void descend(const query *asked)
{
    visit pending[MAX_DEPTH + 1] = {{0, 0}};
    for (size_t count = 1; count > 0;) {
        const visit at = pending[--count];
        const node *part = node_at(asked->index, at.number);
        if (part->remaining == 0 ||
            !tpk_nearest_admits(asked->nearest, at.gap, part->least_thread)) {
            continue;
        }
        if (part->right == 0) {
            scan_leaf(asked, at);
            continue;
        }
        const visit left = approach(asked, at.number + 1);
        const visit right = approach(asked, part->right);
        pending[count++] = right.gap < left.gap ? left : right;
        pending[count++] = right.gap < left.gap ? right : left;
    }
}

/* The threads beside this one in the order give the first bound. */
static void find(const tpk_search *search, uint32_t thread, unsigned worker, tpk_nearest *nearest)
{
    (void)worker;
    const tree *index = (const tree *)search;
    const uint32_t place = index->place_of[thread];
    const uint32_t reach = (uint32_t)nearest->capacity / 2 + 1;
    const uint32_t after = (uint32_t)search->vectors->count - place;
    query asked = {.index = index,
                   .thread = thread,
                   .features = features_of(index, thread),
                   .first_seed = place > reach ? place - reach : 0,
                   .nearest = nearest};
    asked.seed_count = place - asked.first_seed + (after > reach ? reach + 1 : after);
    for (uint32_t i = 0; i < asked.seed_count; i++) {
        try_thread(&asked, index->order[asked.first_seed + i]);
    }
    descend(&asked);
}

static void remove_thread(tpk_search *search, uint32_t thread)
{
    const tree *index = (const tree *)search;
    search->removed[thread] = true;
    for (node *part = node_at(index, 0);;) {
        part->remaining--;
        if (part->right == 0) {
            return;
        }
        node *right = node_at(index, part->right);
        part = index->place_of[thread] < right->first ? part + 1 : right;
    }
}

static void free_tree(tpk_search *search)
{
    tree *index = (tree *)search;
    free(search->removed);
    free(index->features);
    free(index->order);
    free(index->place_of);
    free(index->codes);
    tpk_buffer_free(&index->nodes);
    tpk_buffer_free(&index->boxes);
    free(index);
}

static bool fill(tree *index, const tpk_vectors *vectors)
{
    tpk_sad_kernel *kernels[TPK_SAD_MAX_KERNELS];
    tpk_sad_kernels(kernels);
    index->sad = kernels[0];
    index->features = tpk_vectors_features(vectors, &index->width);
    index->base.order = index->order = malloc(vectors->count * sizeof *index->order);
    index->place_of = malloc(vectors->count * sizeof *index->place_of);
    index->base.removed = calloc(vectors->count, sizeof *index->base.removed);
    if (index->features == NULL || index->order == NULL || index->place_of == NULL ||
        index->base.removed == NULL) {
        return false;
    }
    for (uint32_t thread = 0; thread < vectors->count; thread++) {
        index->order[thread] = thread;
    }
    if (!build(index, 0, (uint32_t)vectors->count, 0)) {
        return false;
    }
    index->codes = aligned_alloc(CACHE_LINE, index->code_size);
    if (index->codes != NULL) {
        encode_leaves(index);
    }
    return index->codes != NULL;
}

tpk_search *tpk_tree_search(const tpk_vectors *vectors)
{
    static const tpk_search_calls calls = {find, remove_thread, free_tree};
    tree *index = calloc(1, sizeof *index);
    if (index == NULL) {
        return NULL;
    }
    index->base = (tpk_search){.calls = &calls, .vectors = vectors};
    if (!fill(index, vectors)) {
        free_tree(&index->base);
        return NULL;
    }
    return &index->base;
}
