"""The table of JAX forms, and JAX's spelling of types."""

from onnx import helper

from backends.translation.expressions import need
from backends.translation.forms import Forms
from corpus.dtypes import DTYPES, DType

FORMS = Forms(
    {
        "a subgraph's tensors have no known types": "If Loop Scan",
        "`jax.jit` takes no size that depends on data": "Compress NonMaxSuppression NonZero Unique",
        "in JAX it is a block of many calls, or lives in another library": (
            "AffineGrid Attention Col2Im DeformConv DynamicQuantizeLinear GRU GridSample LSTM MaxUnpool "
            "NegativeLogLikelihoodLoss QLinearConv QLinearMatMul RNN RoiAlign RotaryEmbedding "
            "SoftmaxCrossEntropyLoss TensorScatter"
        ),
        "JAX's transforms give complex tensors, which a case does not have": "DFT STFT",
    }
)
form, same_name, template = FORMS.form, FORMS.same_name, FORMS.template


def jax_type(dtype: DType | int) -> str:
    """Returns the source code of JAX's type, given NumPy's type or ONNX's code for one."""
    dtype = helper.tensor_dtype_to_np_dtype(dtype) if isinstance(dtype, int) else dtype
    need(dtype in DTYPES, f"tensors of {dtype}")
    return "bool" if dtype == "bool" else f"jnp.{dtype}"
