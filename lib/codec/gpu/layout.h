/* The columns and codes of a GPU trace, which docs/format.md specifies. */
#ifndef TPK_CODEC_GPU_LAYOUT_H
#define TPK_CODEC_GPU_LAYOUT_H

#include "codec/fields.h"
#include "codec/frame.h"
#include "util/bits.h"

enum tpk_catalog_column { CATALOG_ENTRIES, CATALOG_COPIES, CATALOG_TEXT, CATALOG_COLUMNS };

enum tpk_dictionary_column {
    DICTIONARY_OPCODES,
    DICTIONARY_FORMS,
    DICTIONARY_FORM_NUMBERS,
    DICTIONARY_REGISTERS,
    DICTIONARY_PCS,
    DICTIONARY_IMMEDIATES,
    DICTIONARY_SOURCE_LINES,
    DICTIONARY_HOME_SHAPES,
    DICTIONARY_HOMES,
    DICTIONARY_PATTERNS,
    DICTIONARY_COLUMNS
};

enum tpk_page_column {
    PAGE_SEEDS, /* of a warp's first page, only their keys */
    PAGE_PATH,
    PAGE_MASKS,
    PAGE_CODES,
    PAGE_SHAPES,
    PAGE_DISTANCES,
    PAGE_LANES,
    PAGE_EXTRAS,
    PAGE_TEXT,
    PAGE_COLUMNS
};

enum tpk_chunk_column {
    CHUNK_OUTLINE,
    CHUNK_DETAILS,
    CHUNK_SEEDS,
    CHUNK_PAGE_SIZES,
    CHUNK_PAGES, /* the first of the page columns */
    CHUNK_TAIL_SIZES = CHUNK_PAGES + PAGE_COLUMNS,
    CHUNK_COLUMNS
};

extern const tpk_column_set tpk_catalog_columns;
extern const tpk_column_set tpk_dictionary_columns;
extern const tpk_column_set tpk_page_columns;
extern const tpk_column_set tpk_chunk_columns;

enum {
    MAX_OPS = 1 << 17,
    MAX_FORMS = 1 << 14,
    MAX_PATTERNS = 1 << 14,
    MAX_CHUNK_WARPS = 1 << 17,
    MAX_SEEDS = 64, /* of one page */
    SEED_KEYS = 256,
    RECENT_MASKS = 16,
    RECENT_HOMES = 8,
    TRACKS = 30,
    GATHERS = 4
};

/* The low two bits of an outline token. */
enum tpk_outline_kind { OUTLINE_WARP, OUTLINE_DETAILED_WARP, OUTLINE_BLOCK, OUTLINE_KERNEL };
enum tpk_block_detail { BLOCK_HAS_ID = 1, BLOCK_HAS_CLUSTER = 2 };
enum tpk_warp_detail { WARP_HAS_ID = 1, WARP_HAS_COUNTS = 2, WARP_HAS_TAIL = 4 };

/* A path byte: the mask's code, whether the run starts with a jump, and its length less one. */
enum { RUN_JUMPS = 8, RUN_LENGTH_SHIFT = 4, RUN_IS_LONG = 15 };

enum tpk_mask_code {
    MASK_LAST_RANK = 3, /* the codes up to here are ranks among the recent masks */
    MASK_EMPTY,
    MASK_LITERAL,
    MASK_ONE_LANE,
    MASK_DERIVED /* another path byte holds a rank and a derivation */
};

enum tpk_mask_derivation { DERIVE_SAME, DERIVE_REST, DERIVE_TOGGLE, DERIVE_SUBSET };

/* An address code: whether a shape follows, the action, and the track. */
enum { CODE_HAS_SHAPE = 1, CODE_ACTION_SHIFT = 1, CODE_TRACK_SHIFT = 3 };
enum tpk_track_action { TRACK_STAY, TRACK_STEP, TRACK_MOVE, TRACK_FORK };
/* Two track numbers stand for no track, with the action TRACK_STAY. */
enum { CODE_SEED = TRACKS << CODE_TRACK_SHIFT, CODE_NO_ADDRESS = (TRACKS + 1) << CODE_TRACK_SHIFT };

enum { SHAPE_BITS = 3 };

/* The low bits of a shape, which says how the lanes lie around an anchor. */
enum tpk_shape_kind {
    SHAPE_LINEAR,  /* a stride by lane number */
    SHAPE_STRIDE,  /* a stride by active lane */
    SHAPE_PATTERN, /* offsets from the dictionary */
    SHAPE_ECHO,    /* a recent gather, scaled */
    SHAPE_SPREAD,  /* a gather as offsets */
    SHAPE_STEPS,   /* a gather as differences */
    SHAPE_LIST     /* the shape that follows gives a list, perhaps with surplus addresses */
};

enum { GATHER_BITS = 2, ECHO_UNSCALED = 8, STEPS_ASCEND = 0x80 };

/* How far one group of memory instructions is from its homes, and how it last moved. */
typedef struct tpk_track {
    uint64_t shift, step;
} tpk_track;

/* The addresses of an irregular access, by lane number. */
typedef struct tpk_gather {
    uint64_t lanes[TPK_WARP_SIZE];
} tpk_gather;

/* Where a first page starts in the columns of its chunk; the next one says where it ends. */
typedef struct tpk_page_place {
    uint32_t count;
    uint32_t starts[PAGE_COLUMNS];
} tpk_page_place;

static inline uint64_t tpk_shape(enum tpk_shape_kind kind, uint64_t parameter)
{
    return parameter << SHAPE_BITS | kind;
}

static inline enum tpk_shape_kind tpk_kind_of_shape(uint64_t shape)
{
    return (enum tpk_shape_kind)(shape & ((1 << SHAPE_BITS) - 1));
}

TPK_INLINE uint64_t tpk_echo(uint64_t address, unsigned scale)
{
    const uint64_t left = scale > ECHO_UNSCALED ? scale - ECHO_UNSCALED : 0;
    const uint64_t right = scale < ECHO_UNSCALED ? ECHO_UNSCALED - scale : 0;
    return address << left >> right;
}

static inline uint32_t tpk_low_lanes(unsigned count)
{
    return (uint32_t)((UINT64_C(1) << count) - 1);
}

/* Puts a mask first, in place of the one at `rank`. */
TPK_INLINE void tpk_promote_mask(uint32_t recent[RECENT_MASKS], unsigned rank, uint32_t mask)
{
    /* One comparison for each entry becomes a single vector blend. */
    uint32_t shifted[RECENT_MASKS + 1] = {mask};
    memcpy(&shifted[1], recent, RECENT_MASKS * sizeof *recent);
    for (unsigned i = 0; i < RECENT_MASKS; i++) {
        recent[i] = i <= rank ? shifted[i] : recent[i];
    }
}

/* Puts a home first: in place of the one that it was reached from if that is near, else of the
 * oldest. */
static inline void tpk_promote_home(uint64_t recent[RECENT_HOMES], unsigned rank, uint64_t home)
{
    const bool near = tpk_zigzag(home - recent[rank]) < 1 << 13;
    memmove(&recent[1], recent, (near ? rank : RECENT_HOMES - 1) * sizeof *recent);
    recent[0] = home;
}

/* The block after `id` in grid order. */
static inline tpk_dim3 tpk_next_block_id(tpk_dim3 id, tpk_dim3 grid)
{
    if (++id.x == grid.x) {
        id.x = 0;
        if (++id.y == grid.y) {
            id.y = 0;
            id.z++;
        }
    }
    return id;
}

/* What the outline of a chunk is predicted from. It is zeroed at each chunk and kernel. */
typedef struct tpk_outline_history {
    tpk_dim3 next_block;
    tpk_block cluster; /* the last block that had one */
    uint32_t next_warp;
    uint64_t seeds[SEED_KEYS];
} tpk_outline_history;

#endif
