/* Counts a GPU trace's instructions and lane addresses, whatever its format. */
#include <stdio.h>
#include <tracepack.h>

int main(int argc, char **argv)
{
    tpk_reader *reader = NULL;
    tpk_record record;
    tpk_error error;
    unsigned long long instructions = 0, addresses = 0;
    tpk_status status = tpk_reader_open(argc > 1 ? argv[1] : "-", NULL, &reader, &error);
    while (status == TPK_OK && (status = tpk_reader_next(reader, &record, &error)) == TPK_OK) {
        if (record.type == TPK_RECORD_KERNEL) {
            printf("kernel %s\n", record.kernel->name);
        } else if (record.type == TPK_RECORD_GPU_INST) {
            uint64_t lanes[TPK_WARP_SIZE];
            addresses += tpk_gpu_addresses(record.gpu_inst, lanes);
            instructions++;
        }
    }
    tpk_reader_close(reader);
    if (status != TPK_END) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("%llu instructions, %llu addresses\n", instructions, addresses);
    return 0;
}
