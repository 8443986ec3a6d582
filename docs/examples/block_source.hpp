// Hands a simulator one thread block at a time, as Accel-Sim's parser does. Copy and adapt it.
#ifndef BLOCK_SOURCE_HPP
#define BLOCK_SOURCE_HPP

#include <memory>
#include <stdexcept>
#include <string>
#include <tracepack.h>
#include <unordered_map>
#include <vector>

class BlockSource
{
  public:
    struct Instruction {
        const tpk_gpu_op *op; // lasts until the next kernel
        uint32_t mask;
        size_t first_address; // in Warp::addresses
    };

    struct Warp {
        std::vector<Instruction> instructions;
        std::vector<uint64_t> addresses;

        // Of an active lane of a memory instruction.
        uint64_t address(const Instruction &inst, unsigned lane) const
        {
            return addresses[inst.first_address +
                             __builtin_popcount(inst.mask & ((1U << lane) - 1))];
        }
    };

    struct Block {
        tpk_dim3 id;
        std::vector<Warp> warps; // by warp id; empty where the trace has none
    };

    struct Launch {
        std::vector<tpk_copy> copies; // to be made before the kernel starts
        const tpk_kernel *kernel;     // lasts until the next kernel
    };

    explicit BlockSource(const std::string &path)
    {
        tpk_reader *opened = nullptr;
        check(tpk_reader_open(path.c_str(), nullptr, &opened, &error_));
        reader_.reset(opened);
        step();
    }

    // Passes over what is left of the current kernel. At the end of the trace, returns false and
    // leaves in `launch` any copies that follow the last kernel.
    bool next_kernel(Launch &launch)
    {
        launch.copies.clear();
        for (; count_ > 0 && records_.type != TPK_RECORD_KERNEL; step()) {
            if (records_.type == TPK_RECORD_COPY) {
                launch.copies.push_back({records_.copy->address, records_.copy->size, nullptr});
            } else if (records_.type == TPK_RECORD_STREAM) {
                throw std::runtime_error("not a GPU trace");
            }
        }
        if (count_ == 0) {
            return false;
        }
        // The reader is always one record ahead, so its own kernel would not last.
        name_ = records_.kernel->name;
        kernel_ = *records_.kernel;
        kernel_.name = name_.c_str();
        kernel_.file_name = nullptr;
        kernel_.properties = nullptr;
        kernel_.property_count = 0;
        launch.kernel = &kernel_;
        ops_.clear();
        step();
        return true;
    }

    // Returns false after the kernel's last block. Passing the same `block` again reuses its
    // memory.
    bool next_block(Block &block)
    {
        if (!is_at(TPK_RECORD_BLOCK)) {
            return false;
        }
        block.id = records_.block->id;
        const tpk_dim3 size = kernel_.block;
        block.warps.resize((size.x * size.y * size.z + TPK_WARP_SIZE - 1) / TPK_WARP_SIZE);
        for (Warp &warp : block.warps) {
            warp.instructions.clear();
            warp.addresses.clear();
        }
        for (step(); is_at(TPK_RECORD_WARP);) {
            Warp &warp = block.warps.at(records_.warp->id);
            for (step(); is_at(TPK_RECORD_GPU_INST); step()) {
                for (size_t i = 0; i < count_; i++) {
                    append(warp, records_.gpu_inst[i]);
                }
            }
        }
        return true;
    }

  private:
    struct OwnedOp {
        tpk_gpu_op op;
        std::string opcode;
    };

    void check(tpk_status status) const
    {
        if (status != TPK_OK && status != TPK_END) {
            throw std::runtime_error(error_.message);
        }
    }

    void step()
    {
        const tpk_status status = tpk_reader_next_batch(reader_.get(), &records_, &count_, &error_);
        count_ = status == TPK_OK ? count_ : 0;
        check(status);
    }

    bool is_at(tpk_record_type type) const
    {
        return count_ > 0 && records_.type == type;
    }

    // The place to decode an opcode for the simulator: it runs once for each static instruction.
    const tpk_gpu_op *keep(const tpk_gpu_op &op)
    {
        OwnedOp &kept = ops_[op.id];
        if (kept.op.id == 0) {
            kept = {op, op.opcode};
            kept.op.opcode = kept.opcode.c_str();
        }
        return &kept.op;
    }

    void append(Warp &warp, const tpk_gpu_inst &inst)
    {
        warp.instructions.push_back({keep(*inst.op), inst.mask, warp.addresses.size()});
        uint64_t lanes[TPK_WARP_SIZE];
        const unsigned count = tpk_gpu_addresses(&inst, lanes);
        warp.addresses.insert(warp.addresses.end(), lanes, lanes + count);
    }

    std::unique_ptr<tpk_reader, void (*)(tpk_reader *)> reader_{nullptr, tpk_reader_close};
    tpk_record records_{};
    size_t count_ = 0; // 0 at the end
    tpk_error error_{};
    tpk_kernel kernel_{};
    std::string name_;
    std::unordered_map<uint64_t, OwnedOp> ops_;
};

#endif
