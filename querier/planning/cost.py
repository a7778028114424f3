"""Cost estimation: about how long the solver takes over a plan if it can skip nothing."""

from indexer.codec.postings_reader import BLOCK, BYTES
from querier.kernels.layout import PHRASE, QueryPlan
from querier.planning.candidates import steps_of

# Measured on the benchmarks' machine, and rounded up.
_POSTING_S, _STEP_S, _POSITION_BYTE_S = 10e-9, 3e-9, 8e-9


def solving_time_s(program: list[int], plan: QueryPlan) -> float:
    postings = len(plan.blocks) * BLOCK
    time_s = postings * _POSTING_S
    if not len(plan.program):
        return time_s
    time_s += postings / len(plan.leaves) * len(program) * _STEP_S  # it runs for each candidate
    for phrase in [operands for operation, operands in steps_of(program) if operation == PHRASE]:
        leaves = plan.leaves[list(set(phrase))][["first", "end", "pages"]].tolist()
        checked = min(pages for _, _, pages in leaves)
        for first, end, pages in leaves if checked else ():
            time_s += int(plan.blocks[first:end, BYTES].sum()) * checked / pages * _POSITION_BYTE_S
    return time_s
