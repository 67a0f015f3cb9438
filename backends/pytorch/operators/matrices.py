"""Matrix products."""

from backends.pytorch.registry import form, template
from backends.translation.expressions import Tensor, call

template(MatMul="{} @ {}")


@form("Gemm")
def gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> str:
    left = f"{a}.transpose(-1, -2)" if transA and a.rank > 1 else str(a)
    right = f"{b}.t()" if transB else str(b)
    if not a.is_float:
        alpha, beta = int(alpha), int(beta)
    if transB and alpha == beta == 1 and (not c or c.shape == b.shape[:1]):
        return call("F.linear", left, b, *([c] if c else []))
    if c and a.rank == 2:
        scales = {key: value for key, value in (("beta", beta), ("alpha", alpha)) if value != 1}
        return call("torch.addmm", c, left, right, **scales)
    result = f"{left} @ {right}" + f" * {alpha}" * (alpha != 1)
    return f"{result} + {c} * {beta}" if c and beta else result
