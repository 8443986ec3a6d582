"""Small hand-made GPU programs as plain streams, and their simulation."""
from types import SimpleNamespace

from plain_stream import encode, generated_module
from sim_traces import NO_LAUNCH_LATENCY, read_json

Record = generated_module("records").Record
DATA, SHARED_BASE, LOCAL_BASE = 0x7f4a10000000, 0x7f5000000000, 0x7f5002000000


def op(opcode, writes=None, *reads, **fields):
    return {"opcode": opcode, "destinations": [] if writes is None else [f"R{writes}"],
            "sources": [f"R{number}" for number in reads], **fields}


def access(opcode, address=DATA, stride=4, writes=None, reads=(), lanes=32, **fields):
    """`address` is the first lane's, or a list of all."""
    addresses = address if isinstance(address, list) else [
        address + stride * lane for lane in range(lanes)]
    return op(opcode, writes, *reads, width=4, addresses=addresses,
              mask=2**len(addresses) - 1, **fields)


def load(address=DATA, opcode="LDG.E", **fields):
    """Each waits for the one before, as they all write one register."""
    return access(opcode, address, **{"writes": 4, "reads": [4], **fields})


def kernel(*warps, blocks=1, exits=True, **header):
    """Every block runs the same warps."""
    records = [Record(kernel={
        "name": "test", "grid": {"x": blocks}, "block": {"x": 32 * len(warps)}, "registers": 16,
        "sm_version": 70, "shared_base": SHARED_BASE, "local_base": LOCAL_BASE, **header})]
    block = []
    for number, warp in enumerate(warps):
        block.append(Record(warp={"id": number}))
        block += [Record(gpu_instruction={"pc": 16 * place, **fields})
                  for place, fields in enumerate([*warp, *[op("EXIT")] * exits])]
    body = encode(block)
    return encode(records) + b"".join(encode([Record(block={"id": {"x": x}})]) + body
                                      for x in range(blocks))


def copy(address, size):
    return encode([Record(copy={"address": address, "size": size})])


def simulate(sim, trace, *options):
    """The run's totals as attributes, such as `l1_accesses`, and its `notices`."""
    result = sim("-", "--stats", "out.json", "-f", *NO_LAUNCH_LATENCY, *options, input=trace)
    totals = {name.removeprefix("gpu.").replace("::", "_").replace(".", "_"): value
              for name, value in read_json("out.json")[-1].items()}
    return SimpleNamespace(**totals, notices=result.stderr)
