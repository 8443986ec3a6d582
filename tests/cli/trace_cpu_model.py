"""The rules of docs/cpu-replay.md in their plainest form, over memory with a fixed latency."""
from typing import NamedTuple, Sequence

STRICT = 0x800


class Node(NamedTuple):
    sequence: int
    kind: str
    delay: int = 0
    order: Sequence[int] = ()
    registers: Sequence[int] = ()
    weight: int = 0
    address: int = 0
    flags: int = 0

    def __str__(self):
        access = "" if self.kind == "COMP" else f"{self.address},4,{self.flags},"
        order, registers = ("".join(f",{parent}" for parent in parents)
                            for parents in (self.order, self.registers))
        return (f"{self.sequence},4096,{self.weight},{self.kind},{access}{self.delay}"
                f":{order}:{registers}")


class Model:
    def __init__(self, nodes, cycle, latency, rob, loads, stores, window):
        self.unread = list(reversed(nodes))
        self.cycle, self.latency, self.rob, self.window = cycle, latency, rob, window
        self.free = {"LOAD": loads, "STORE": stores, "COMP": len(nodes)}
        self.graph, self.parents, self.rob_number = {}, {}, {}
        self.in_flight, self.stalled, self.ready, self.responses = set(), [], [], []
        self.now = self.operations = 0
        self.wants_window = False

    def edge(self):
        return -(-self.now // self.cycle) * self.cycle

    def fits(self, node):
        oldest = min(self.rob_number[other] for other in [node.sequence, *self.in_flight])
        return self.rob_number[node.sequence] - oldest < self.rob and self.free[node.kind] > 0

    def offer(self, node):
        if self.fits(node):
            self.in_flight.add(node.sequence)
            self.free[node.kind] -= 1
            self.ready.append((self.edge() + node.delay, node.sequence))
        else:
            self.stalled.append(node)

    def read_window(self):
        for _ in range(min(self.window, len(self.unread))):
            node = self.unread.pop()
            self.operations += 1 + node.weight
            self.rob_number[node.sequence] = self.operations
            self.parents[node.sequence] = {*node.order, *node.registers} & self.graph.keys()
            self.graph[node.sequence] = node
            if not self.parents[node.sequence]:
                self.offer(node)

    def free_children(self, parent, chosen=lambda child: True):
        for child in self.graph.values():
            if parent in self.parents[child.sequence] and chosen(child):
                self.parents[child.sequence].remove(parent)
                if not self.parents[child.sequence]:
                    self.offer(child)

    def vacate(self, sequence):
        self.in_flight.remove(sequence)
        self.free[self.graph.pop(sequence).kind] += 1

    def execute(self, node):
        if node.kind == "LOAD" and not node.flags & STRICT:
            self.responses.append((self.now + self.latency, node.sequence))
            self.free_children(node.sequence,
                               lambda child: child.kind != "STORE" and node.sequence in child.order)
        else:
            self.free_children(node.sequence)
            self.vacate(node.sequence)

    def data_event(self):
        """Gives the tick of the next one, or None."""
        if self.wants_window:
            self.read_window()
        while self.stalled and self.fits(self.stalled[0]):
            self.offer(self.stalled.pop(0))
        while self.ready and min(self.ready)[0] <= self.now:
            self.ready.sort()
            self.execute(self.graph[self.ready.pop(0)[1]])
        if self.ready:
            return min(self.ready)[0]
        if self.stalled and self.fits(self.stalled[0]):
            return self.edge() + self.cycle
        return self.now if self.unread and not self.graph else None

    def response(self, sequence, planned):
        self.vacate(sequence)
        self.free_children(sequence)
        wanted = max(self.edge() + self.cycle, min(self.ready, default=(0,))[0])
        return wanted if planned is None else min(wanted, planned)


def finishing_tick(*arguments):
    model = Model(*arguments)
    model.read_window()
    model.read_window()
    offset = min(model.ready)[0]
    model.ready = [(due - offset, sequence) for due, sequence in model.ready]
    event = 0
    while event is not None or model.responses:
        if model.responses and (event is None or model.responses[0][0] < event):
            model.now, sequence = model.responses.pop(0)
            event = model.response(sequence, event)
        else:
            model.now = event
            event = model.data_event()
        model.wants_window = len(model.graph) < model.window
    return model.now
