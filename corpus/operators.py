"""Facts about particular operators that ONNX's schemas do not state.

An operator's meaning, strategy and PyTorch form each have their own file. Whatever else the fuzzer needs to
know about an operator is here, so that the minimizer and the grouping name none themselves.
"""

import math


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


#: Elementwise operators that broadcast a fixed number of operands.
BROADCASTING = _set(
    "Add Sub Mul Div Pow Mod PRelu And Or Xor BitwiseAnd BitwiseOr BitwiseXor BitShift Equal Less Greater "
    "LessOrEqual GreaterOrEqual Where"
)
#: Elementwise operators that broadcast any number of operands.
VARIADIC = _set("Max Min Sum Mean")
#: Operators that IEEE 754 defines, so that a float result has one right value.
BASIC_ARITHMETIC = _set("Add Sub Mul Div")
#: Operators that read the shape of their operand, and not its values.
SHAPE_READERS = _set("Shape Size")
#: Operators whose scale may be a scalar or a vector, with a different meaning for each.
QUANTIZERS = _set(
    "QuantizeLinear DequantizeLinear com.microsoft.QuantizeLinear com.microsoft.DequantizeLinear"
)
#: Operators that take or give sequences.
ON_SEQUENCES = _set(
    "ConcatFromSequence SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert "
    "SequenceLength SplitToSequence"
)
#: Those of them that take a sequence and give another.
EDIT_SEQUENCES = _set("SequenceErase SequenceInsert")
#: Operators that compilers hand to a library instead of generating code for them.
LIBRARY_CALLS = _set(
    "Attention Conv ConvTranspose CumProd CumSum Det Einsum Gemm MatMul ScatterElements TopK"
)
#: Operators whose parameters set the type of their result.
TYPED_BY_PARAMETERS = _set("Range")
#: What the minimizer puts in the place of a node that only has to be there, plainest first.
FILLERS = ("Identity", "Neg", "Relu", "Transpose")
#: The fillers that no optimizer looks for, and that therefore say nothing about a bug.
IDLE = FILLERS[:2]

#: Operators that take the same operands, plainest first. The minimizer tries to replace each by an earlier
#: one, so a bug that several share is filed under the first that shows it.
INTERCHANGEABLE = [
    group.split()
    for group in (
        "ReduceSum ReduceMax ReduceMin ReduceMean ReduceProd ReduceL1 ReduceSumSquare ReduceL2 ReduceLogSum "
        "ReduceLogSumExp",
        "ArgMax ArgMin",
        "Add Sub Mul Div Max Min Sum Mean Pow Mod",
        "Equal Less Greater LessOrEqual GreaterOrEqual",
        "And Or Xor",
        "BitwiseAnd BitwiseOr BitwiseXor",
        "Floor Ceil Round",
        "Sin Cos Tan",
        "Softmax LogSoftmax Hardmax",
        "MaxPool AveragePool LpPool",
        "GlobalMaxPool GlobalAveragePool GlobalLpPool",
        "CumSum CumProd",
        "Cast CastLike",
        "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss",
        "Elu Selu Celu",
    )
]

#: For each of those operators, the earlier ones of its group.
EARLIER = {op: group[:index] for group in INTERCHANGEABLE for index, op in enumerate(group)}
#: Those that the minimizer tries in its place. Max is among them because it takes any number of inputs.
TRIED_INSTEAD = {op: ops[:3] + ["Max"] * ("Max" in ops) for op, ops in EARLIER.items()}

#: The family of each operator that shares most of its kernel or importer with others.
FAMILIES = {
    op: family
    for family, ops in {
        "recurrent": "RNN GRU LSTM",
        "quantized-matmul": "MatMulInteger QLinearMatMul",
        "pool": "MaxPool AveragePool LpPool com.microsoft.NhwcMaxPool",
        "conv": "Conv ConvInteger QLinearConv",
        "quantize": "QuantizeLinear DequantizeLinear",
        "layer-norm": "LayerNormalization RMSNormalization",
        "qlinear-unary": "com.microsoft.QLinearSigmoid com.microsoft.QLinearLeakyRelu",
        "skip-layer-norm": "com.microsoft.SkipLayerNormalization "
        "com.microsoft.SkipSimplifiedLayerNormalization",
        "qlinear-binary": "com.microsoft.QLinearAdd com.microsoft.QLinearMul",
        "squeeze": "Squeeze Unsqueeze",
        "argmax": "ArgMax ArgMin",
        "loss": "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss",
        "subgraph": "If Loop Scan",
        "sequence-reader": "ConcatFromSequence SequenceAt SequenceLength",
        "variadic": " ".join(VARIADIC),
        "reduce": " ".join(INTERCHANGEABLE[0]),
    }.items()
    for op in ops.split()
}

REDUCTIONS = frozenset(INTERCHANGEABLE[0])
#: Operators that sum or otherwise combine the elements along an axis, which may be empty.
REDUCING = _set("Conv ConvTranspose Einsum Gemm MatMul MatMulInteger QLinearMatMul") | REDUCTIONS

#: For some operators, the routine that their kernels usually have in common.
BUILT_ON = {
    **dict.fromkeys(_set("Exp LogSoftmax Mish Sigmoid Softmax Softplus Swish Tanh"), "exp"),
    **dict.fromkeys(
        _set("GroupNormalization InstanceNormalization LayerNormalization RMSNormalization"), "variance"
    ),
    **dict.fromkeys(_set("Erf Gelu"), "erf"),
    **dict.fromkeys(_set("DeformConv GridSample"), "interpolation"),
}

#: Attributes that name an element type.
TYPE_ATTRIBUTES = _set("to dtype output_dtype output_datatype")
#: For some values of attributes, a plainer value that usually runs the same code.
PLAINER_VALUES = {"cubic": "linear", "bicubic": "bilinear", "mul": "add", "max": "add", "min": "add"}
#: Values of attributes that mirror each other, and the one name that a condition has for both.
MIRRORED_VALUES = {"SAME_UPPER": "SAME", "SAME_LOWER": "SAME", "not_larger": "set", "not_smaller": "set"}
#: Attributes and inputs that exporters seldom or never write, and such values of the others.
RARE_SETTINGS = _set(
    "activation_alpha activation_beta activations clip cubic_coeff_a detect_negative detect_positive "
    "exclude_outside exclusive extrapolation_value g_idx input_forget keep_aspect_ratio_policy layout "
    "mask_filter_value nonpad_kv_seqlen noop_with_empty_axes P precision qk_matmul_output_mode "
    "qkv_hidden_sizes reverse roi round_mode saturate scan_input_axes scan_input_directions scan_output_axes "
    "scan_output_directions select_last_index smooth_softmax softmax_precision stash_type storage_order "
    "training_mode transBatchA transBatchB "
    "AveragePool.dilations ConvTranspose.output_shape LpPool.dilations MaxPool.dilations Pad.axes "
    "Resize.axes SpaceToDepth.mode Unique.sorted com.microsoft.NhwcMaxPool.dilations"
)
RARE_VALUES = _set(
    "half_pixel_symmetric max mean min mul round_prefer_ceil tf_crop_and_resize tf_half_pixel_for_nn wrap"
)
#: Keyword arguments of PyTorch's functions that programs seldom pass.
RARE_KEYWORDS = _set("divisor_override scale_grad_by_freq threshold")
#: Attributes and inputs that are optional, but that nearly every model has, so that a title leaves them out.
USUAL_SETTINGS = _set("hidden_size kernel_shape key max_output_boxes_per_class num_heads perm value")
#: The operators by which a title knows a layer that is written as several nodes. The first match counts.
DECOMPOSITIONS = {
    "EmbedLayerNorm": _set("Gather Add LayerNormalization"),
    "attention": _set("MatMul Softmax"),
    "LayerNorm": _set("ReduceMean Sub Add Sqrt"),
    "RMSNorm": _set("ReduceMean Add Sqrt"),
    "GELU": _set("Erf Add Mul"),
    "tanh GELU": _set("Pow Tanh Add Mul"),
}
#: For each operator that compilers fuse several nodes into, the name of that decomposition.
FUSED_FORMS = {"LayerNormalization": "LayerNorm", "RMSNormalization": "RMSNorm", "Gelu": "GELU"}
#: The numbers in the formulas of GELU, hard swish and other layers that compilers look for.
LAYER_CONSTANTS = (0.044715, 1 / 6, 0.5, 0.5**0.5, (2 / math.pi) ** 0.5, 1, 2**0.5, 1.702, 2, 3, 6)
#: Operators whose optional outputs real models seldom ask for.
RARELY_SEVERAL = _set("BatchNormalization Dropout LayerNormalization MaxPool")
#: Parameters that exporters write as constants, unlike shapes and bounds, which they often compute.
NEARLY_ALWAYS_CONSTANT = _set("axes axis scales steps")
#: Optional attributes and inputs that exporters nearly always write, besides the zero points.
NEARLY_ALWAYS_GIVEN = _set("cond hidden_size iou_threshold kernel_shape max_output_boxes_per_class")
#: Operators for which PyTorch's exporter names a last optional input "", and does not leave it out.
OFTEN_UNNAMED = _set("Clip Pad")
#: Operators that real models apply to bool tensors, by their names in ONNX and in PyTorch.
ON_MASKS = _set(
    "And Cast Compress Concat Equal Expand Gather Identity NonZero Not Or Pad Reshape Shape Slice Squeeze "
    "Tile Transpose Trilu Unsqueeze Where Xor add all any cat cumsum expand full getitem logical_and "
    "logical_not logical_or masked_fill mean nonzero ones setitem sum to tril triu where zeros"
)
#: Operators that real models apply to images or quantized tensors of eight bits, besides the quantizing ones.
ON_BYTES = ON_MASKS - {"add", "sum"} | _set(
    "Clip ConvInteger MatMulInteger Max MaxPool Min Relu Resize Split"
)
#: Operators that real models apply to constants alone, to compute a shape or a table, or to prepare weights.
OFTEN_FOLDED = frozenset().union(
    *(BROADCASTING, VARIADIC, QUANTIZERS, REDUCTIONS, SHAPE_READERS, ON_MASKS),
    _set("CastLike Ceil Constant ConstantOfShape Cos Floor If Neg Range Reciprocal Sin Split Sqrt"),
)
#: Parameters that are often negative in real models, besides those that name axes.
OFTEN_NEGATIVE = _set("starts ends steps shape indices start end ignore_index delta k position")
#: Parameters whose numbers are the sizes of a result.
SIZE_PARAMETERS = _set("shape repeats split sizes input K")
#: For each parameter that goes with `axes`, the entry that leaves an axis as it is. None stands for its size.
NEUTRAL_ENTRIES = {
    "scales": 1,
    "sizes": None,
    "shape": None,
    "pads": 0,
    "starts": 0,
    "ends": None,
    "steps": 1,
}

_PARAMETERS = _set(
    "shape axes axis starts ends steps pads repeats split K k sizes scales roi depth size image_shape "
    "block_shape output_shape start limit delta M training_mode position dft_length frame_step frame_length"
)
_WEIGHTS = _set("b beta bias gamma mean p r scale scales slope var w zero_points")


def is_parameter(op: str, input_name: str) -> bool:
    """Whether the input configures the operator as an attribute would. Models mostly hold these constant."""
    is_keys = input_name == "K" and op in ("Attention", "LinearAttention")
    return op == "ConstantOfShape" or (input_name in _PARAMETERS and not is_keys)


def is_quantizing(op: str) -> bool:
    return any(part in op for part in ("Quantize", "QLinear", "QGemm"))


def is_weight(op: str, input_name: str) -> bool:
    """Whether training or calibration fixes the operand. Dynamic quantization computes its zero points."""
    if input_name.endswith(("_scale", "zero_point")):
        return "Integer" not in op
    is_layer = "Conv" in op or op.endswith(("Normalization", "NBits", "RNN", "GRU", "LSTM", "PRelu"))
    return is_layer and input_name.lower().removeprefix("input_") in _WEIGHTS


def names_axes(parameter: str) -> bool:
    return "ax" in parameter or parameter == "perm"


def is_count(attribute: str) -> bool:
    """Whether an attribute that defaults to 0 or 1 is a number, and not a flag."""
    return attribute in ("k", "start") or attribute.endswith(("_size", "_dim", "_dims", "_ratio"))
