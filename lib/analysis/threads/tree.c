#include "analysis/threads/tree.h"

#include "util/array.h"
#include "util/bits.h"
#include <stdlib.h>

enum {
    LEAF_SIZE = 256,
    /* Addresses of every magnitude take a cut for each bit of each feature. Past this depth, cuts
     * go by rank, which bounds the time to build. */
    FREE_DEPTH = 2048
};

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
    return TPK_COMPARE(left, right);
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

static uint64_t side_of(const tree *index, size_t number, size_t feature)
{
    const uint64_t *least = box_of(index, number);
    return least[index->width + feature] - least[feature];
}

static size_t widest_side(const tree *index, size_t number)
{
    size_t widest = 0;
    for (size_t k = 0; k < index->width; k++) {
        widest = side_of(index, number, k) > side_of(index, number, widest) ? k : widest;
    }
    return widest;
}

/* Returns the size of the left part. Cutting the widest side in the middle parts far-apart arrays
 * first, and so keeps the leaves' scales fine. */
static uint32_t split(tree *index, size_t number, unsigned depth)
{
    const node *part = node_at(index, number);
    const size_t widest = widest_side(index, number);
    const uint64_t side = side_of(index, number, widest);
    axis along = {index->features + widest, index->width};
    uint32_t *threads = index->order + part->first;
    if (side > 0 && depth < FREE_DEPTH) {
        return partition(threads, part->count, &along, box_of(index, number)[widest] + side / 2);
    }
    qsort_r(threads, part->count, sizeof *threads, compare_along, &along);
    return part->count / 2;
}

static tpk_sum sum_of_sides(const tree *index, size_t number)
{
    tpk_sum sum = 0;
    for (size_t k = 0; k < index->width; k++) {
        sum += side_of(index, number, k);
    }
    return sum;
}

/* Among many unrelated features a cut barely shrinks the box. It then rules out nothing, and one
 * long scan beats two short ones. */
static bool is_idle_split(const tree *index, size_t number)
{
    const node *part = node_at(index, number);
    const tpk_sum most = sum_of_sides(index, number) * 7 / 8;
    return part->count <= MAX_LEAF_SIZE && part->right == number + 2 &&
           node_at(index, part->right)->right == 0 && sum_of_sides(index, number + 1) > most &&
           sum_of_sides(index, part->right) > most;
}

static size_t node_count(const tree *index)
{
    return index->nodes.size / sizeof(node);
}

static bool build(tree *index, uint32_t first, uint32_t count, unsigned depth)
{
    const size_t number = node_count(index);
    const size_t box_size = 2 * index->width * sizeof(uint64_t);
    node *part = tpk_buffer_extend(&index->nodes, sizeof *part);
    uint64_t *box = tpk_buffer_extend(&index->boxes, box_size);
    if (part == NULL || box == NULL) {
        return false;
    }
    *part = (node){.first = first, .count = count, .remaining = count, .least_thread = UINT32_MAX};
    measure_box(index, part, box, box + index->width);
    if (count <= LEAF_SIZE) {
        index->depth = depth > index->depth ? depth : index->depth;
        return true;
    }
    const uint32_t left = split(index, number, depth);
    if (!build(index, first, left, depth + 1)) {
        return false;
    }
    node_at(index, number)->right = (uint32_t)node_count(index);
    if (!build(index, first + left, count - left, depth + 1)) {
        return false;
    }
    if (is_idle_split(index, number)) {
        node_at(index, number)->right = 0;
        index->nodes.size -= 2 * sizeof(node);
        index->boxes.size -= 2 * box_size;
    }
    return true;
}

/* Sorts each leaf and chooses its scale. Returns the size of all their bytes. */
static size_t lay_out_leaves(tree *index)
{
    size_t size = 0;
    for (size_t number = 0; number < node_count(index); number++) {
        node *leaf = node_at(index, number);
        if (leaf->right != 0) {
            continue;
        }
        const size_t widest = widest_side(index, number);
        const uint64_t side = side_of(index, number, widest);
        axis along = {index->features + widest, index->width};
        qsort_r(index->order + leaf->first, leaf->count, sizeof(uint32_t), compare_along, &along);
        leaf->shift = side > UINT8_MAX ? tpk_bit_width(side) - 8 : 0;
        leaf->width = TPK_FEATURE_GROUP;
        for (uint32_t k = 0; k < index->width; k++) {
            if (side_of(index, number, k) > 0) {
                leaf->width = (k / TPK_FEATURE_GROUP + 1) * TPK_FEATURE_GROUP;
                leaf->slack += leaf->shift > 0;
            }
        }
        leaf->codes = size;
        size += block_count_of(leaf) * TPK_SAD_BLOCK * leaf->width;
    }
    return size;
}

TPK_CLONED static void encode_leaves(tree *index)
{
    for (size_t number = 0; number < node_count(index); number++) {
        const node *leaf = node_at(index, number);
        for (uint32_t i = 0; i < leaf->count && leaf->right == 0; i++) {
            const uint32_t thread = index->order[leaf->first + i];
            uint8_t bytes[TPK_MAX_FEATURES];
            quantise(index, number, features_of(index, thread), bytes);
            for (size_t k = 0; k < leaf->width; k += TPK_FEATURE_GROUP) {
                memcpy(index->codes + leaf->codes + tpk_sad_place(i, k, leaf->width), bytes + k,
                       TPK_FEATURE_GROUP);
            }
            index->place_of[thread] = leaf->first + i;
        }
    }
}

bool tpk_tree_build(tree *index)
{
    const tpk_vectors *vectors = index->base.vectors;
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
    index->is_exact = vectors->column_count <= index->width;
    for (uint32_t thread = 0; thread < vectors->count; thread++) {
        index->order[thread] = thread;
        index->is_exact &= vectors->totals[thread] >> 62 == 0;
    }
    if (!build(index, 0, (uint32_t)vectors->count, 0)) {
        return false;
    }
    const size_t code_size = lay_out_leaves(index);
    index->codes = aligned_alloc(TPK_CACHE_LINE, code_size);
    if (index->codes != NULL) {
        memset(index->codes, 0, code_size);
        encode_leaves(index);
    }
    return index->codes != NULL;
}

void tpk_tree_free(tpk_search *search)
{
    tree *index = (tree *)search;
    free(search->removed);
    free(index->features);
    free(index->order);
    free(index->place_of);
    free(index->codes);
    free(index->pending);
    tpk_buffer_free(&index->nodes);
    tpk_buffer_free(&index->boxes);
    free(index);
}
