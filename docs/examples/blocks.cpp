// A simulator's outer loop over BlockSource. In place of simulating, it adds up every pc, mask and
// lane address, as `tpk-dump --check` does.
#include "block_source.hpp"

#include <cinttypes>
#include <cstdio>

static uint64_t run_warp(const BlockSource::Warp &warp)
{
    uint64_t sum = 0;
    for (const BlockSource::Instruction &inst : warp.instructions) {
        sum += inst.op->pc + inst.mask;
        for (unsigned lane = 0; (inst.op->flags & TPK_OP_MEMORY) && lane < TPK_WARP_SIZE; lane++) {
            sum += (inst.mask >> lane & 1) ? warp.address(inst, lane) : 0;
        }
    }
    return sum;
}

int main(int argc, char **argv)
{
    try {
        BlockSource source(argc > 1 ? argv[1] : "-");
        BlockSource::Block block;
        uint64_t sum = 0;
        for (BlockSource::Launch launch; source.next_kernel(launch);) {
            size_t blocks = 0;
            for (; source.next_block(block); blocks++) {
                for (const BlockSource::Warp &warp : block.warps) {
                    sum += run_warp(warp);
                }
            }
            std::printf("%s: %zu copies, %zu blocks\n", launch.kernel->name, launch.copies.size(),
                        blocks);
        }
        std::printf("sum %016" PRIx64 "\n", sum);
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
    return 0;
}
