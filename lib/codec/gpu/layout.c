#include "codec/gpu/layout.h"

static const tpk_column_spec catalog[] = {
    [CATALOG_ENTRIES] = {"kernel launches", .opaque = true},
    [CATALOG_COPIES] = {"copies", .opaque = true},
    [CATALOG_TEXT] = {"kernel headers", .opaque = true},
};

static const tpk_column_spec dictionary[] = {
    [DICTIONARY_OPCODES] = {"opcodes", .opaque = true},
    [DICTIONARY_FORMS] = {"opcodes", .opaque = true},
    [DICTIONARY_FORM_NUMBERS] = {"opcodes", .opaque = true},
    [DICTIONARY_REGISTERS] = {"registers", .opaque = true},
    [DICTIONARY_PCS] = {"pcs", .opaque = true},
    [DICTIONARY_IMMEDIATES] = {"immediates", .opaque = true},
    [DICTIONARY_SOURCE_LINES] = {"source lines", .opaque = true},
    [DICTIONARY_HOME_SHAPES] = {"first addresses", .opaque = true},
    [DICTIONARY_HOMES] = {"first addresses", .opaque = true},
    [DICTIONARY_PATTERNS] = {"lane patterns", .opaque = true},
};

static const tpk_column_spec chunk[] = {
    [CHUNK_OUTLINE] = {"blocks and warps"},
    [CHUNK_DETAILS] = {"blocks and warps"},
    [CHUNK_SEEDS] = {"addresses by warp"},
    [CHUNK_PAGE_SIZES] = {"page sizes"},
    [CHUNK_PAGES + PAGE_SEEDS] = {"addresses by warp"},
    [CHUNK_PAGES + PAGE_PATH] = {"paths"},
    [CHUNK_PAGES + PAGE_MASKS] = {"masks"},
    [CHUNK_PAGES + PAGE_CODES] = {"address codes"},
    [CHUNK_PAGES + PAGE_SHAPES] = {"lane shapes"},
    [CHUNK_PAGES + PAGE_DISTANCES] = {"address steps"},
    [CHUNK_PAGES + PAGE_LANES] = {"irregular lanes"},
    [CHUNK_PAGES + PAGE_EXTRAS] = {"values, TMA and core ids"},
    [CHUNK_PAGES + PAGE_TEXT] = {"trailing text", .opaque = true},
    [CHUNK_TAIL_SIZES] = {"page sizes"},
};

const tpk_column_set tpk_catalog_columns = {catalog, CATALOG_COLUMNS};
const tpk_column_set tpk_dictionary_columns = {dictionary, DICTIONARY_COLUMNS};
const tpk_column_set tpk_page_columns = {&chunk[CHUNK_PAGES], PAGE_COLUMNS};
const tpk_column_set tpk_chunk_columns = {chunk, CHUNK_COLUMNS};
