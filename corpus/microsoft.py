"""The signatures of ONNX Runtime's own operators, which `onnx.defs` lacks.

These are the operators that its transformer optimizer, its quantizers and its fusions for the CPU write. A
test holds this table to the installed release. Inputs and attributes that have no meaning here are left out.
"""

MICROSOFT = "com.microsoft"
#: ONNX Runtime registers these in ONNX's own domain, although they are not in the standard.
IN_ONNX_DOMAIN = ("SimplifiedLayerNormalization",)

TYPES = {
    "F": "float32",
    "H": "float32 float16",
    "B": "float32 float16 bfloat16",
    "D": "float32 float16 float64",
    "W": "float32 float16 bfloat16 float64",
    "Q": "int8 uint8",
    "U": "uint8",
    "I": "int32",
    "L": "int64",
    "J": "int32 int64",
    "P": "bool",
    "N": "uint8 int4 uint4",
    "S": "int8 uint8 int16 uint16 int4 uint4",
}
_WINDOW = "auto_pad='NOTSET' pads:INTS strides:INTS"
_FILTER = f"{_WINDOW} dilations:INTS kernel_shape:INTS group=1"
_UNARY = "X:Q X_scale:F X_zero_point?:Q Y_scale:F Y_zero_point?:Q -> Y:Q"
_BINARY = "A:Q A_scale:F A_zero_point?:Q B:Q B_scale:F B_zero_point?:Q C_scale:F C_zero_point?:Q -> C:Q"
_SUMS = "output:B mean?:F inv_std_var?:F input_skip_bias_sum?:B | epsilon=1e-12"
_HEADS = "num_heads:INT! unidirectional=0 scale:FLOAT mask_filter_value:FLOAT"

#: Each has the form "inputs -> outputs | attributes". After a name come ? if it is optional, * if it repeats,
#: and letters from `TYPES`. An attribute has its default or its type, and then ! if it is required.
SIGNATURES = {
    "Gelu": "X:D -> Y:D",
    "FastGelu": "X:H bias?:H -> Y:H",
    "BiasGelu": "A:D B:D -> C:D",
    "QuickGelu": "X:D -> Y:D | alpha=1.702",
    "SimplifiedLayerNormalization": "X:W scale:W -> Y:W inv_std_var?:F | axis=-1 epsilon=1e-5 stash_type=1",
    "SkipLayerNormalization": f"input:B skip:B gamma:B beta?:B bias?:B -> {_SUMS}",
    "SkipSimplifiedLayerNormalization": f"input:B skip:B gamma:B bias?:B -> {_SUMS}",
    "EmbedLayerNormalization": "input_ids:I segment_ids?:I word_embedding:H position_embedding:H "
    "segment_embedding?:H gamma:H beta:H mask?:I position_ids?:I -> output:H mask_index?:I embedding_sum?:H "
    "| epsilon=1e-12 mask_index_type:INT",
    "QEmbedLayerNormalization": "input_ids:I segment_ids?:I word_embedding_quant:Q "
    "position_embedding_quant:Q segment_embedding?:Q gamma_quant:Q beta_quant:Q mask?:I "
    "word_embedding_scale:F position_embedding_scale:F segment_embedding_scale?:F gamma_scale:F "
    "beta_scale:F word_embedding_zero_point:Q "
    "position_embedding_zero_point:Q segment_embedding_zero_point?:Q gamma_zero_point:Q beta_zero_point:Q "
    "-> layernorm_out:F mask_index_out:I | epsilon=1e-12",
    "Attention": "input:H weights:H bias?:H mask_index?:I past?:H attention_bias?:H -> output:H present?:H "
    f"| {_HEADS} qkv_hidden_sizes:INTS",
    "QAttention": "input:Q weight:Q bias:F input_scale:F weight_scale:F mask_index?:I input_zero_point?:Q "
    f"weight_zero_point?:Q past?:F -> output:F present?:F | {_HEADS}",
    "MultiHeadAttention": "query:H key?:H value?:H bias?:H key_padding_mask?:I attention_bias?:H past_key?:H "
    f"past_value?:H -> output:H present_key?:H present_value?:H | {_HEADS}",
    "GroupQueryAttention": "query:H key?:H value?:H past_key?:H past_value?:H seqlens_k:I "
    "total_sequence_length:I cos_cache?:H sin_cache?:H position_ids?:L attention_bias?:H head_sink?:H "
    "-> output:H present_key?:H present_value?:H | num_heads:INT! kv_num_heads:INT! scale:FLOAT "
    "softcap:FLOAT local_window_size=-1 do_rotary:INT rotary_interleaved:INT smooth_softmax=-1",
    "RotaryEmbedding": "input:H position_ids:L cos_cache:H sin_cache:H -> output:H "
    "| interleaved:INT num_heads:INT rotary_embedding_dim:INT",
    "FusedMatMul": "A:D B:D -> Y:D | alpha=1.0 transA=0 transB=0 transBatchA=0 transBatchB=0",
    "FusedGemm": "A:F B:F C?:F -> Y:F | alpha=1.0 beta=1.0 transA=0 transB=0 activation:STRING "
    "activation_alpha:FLOAT activation_beta:FLOAT",
    "FusedConv": f"X:F W:F B?:F Z?:F -> Y:F | {_FILTER} activation:STRING activation_params:FLOATS",
    "MatMulNBits": "A:H B:U scales:H zero_points?:UH g_idx?:I bias?:H -> Y:H "
    "| K:INT! N:INT! block_size:INT! bits=4 accuracy_level=0",
    "MatMulBnb4": "A:H B:U absmax:H -> Y:H | K:INT! N:INT! block_size:INT! quant_type:INT!",
    "GatherBlockQuantized": "data:N indices:J scales:H zero_points?:N -> output:H "
    "| gather_axis=0 quantize_axis=1 block_size=128 bits=4",
    "DynamicQuantizeMatMul": "A:F B:Q b_scale:F b_zero_point?:Q bias?:F -> Y:F",
    "MatMulIntegerToFloat": "A:Q B:Q a_scale:F b_scale:F a_zero_point?:Q b_zero_point?:Q bias?:F -> Y:F",
    "QGemm": "A:Q a_scale:F a_zero_point:Q B:Q b_scale:F b_zero_point:Q C?:I y_scale?:F y_zero_point?:Q "
    "-> Y:QF | alpha=1.0 transA=0 transB=0",
    "QuantizeLinear": "x:F y_scale:F y_zero_point?:S -> y:S | axis:INT",
    "DequantizeLinear": "x:SI x_scale:F x_zero_point?:SI -> y:F | axis:INT",
    "QLinearAdd": _BINARY,
    "QLinearMul": _BINARY,
    "QLinearSigmoid": _UNARY,
    "QLinearLeakyRelu": f"{_UNARY} | alpha=0.01",
    "QLinearSoftmax": "X:Q X_scale:F x_zero_point?:Q y_scale:F y_zero_point:Q -> Y:Q | axis=-1 opset:INT!",
    "QLinearConcat": "Y_scale:F Y_zero_point:Q inputs*:QF -> Y:Q | axis:INT!",
    "QLinearWhere": "condition:P X:Q x_scale:F x_zero_point:Q Y:Q y_scale:F y_zero_point:Q z_scale:F "
    "z_zero_point:Q -> Z:Q",
    "QLinearGlobalAveragePool": "X:Q x_scale:F x_zero_point:Q y_scale:F y_zero_point:Q -> Y:Q "
    "| channels_last=0",
    "QLinearAveragePool": "X:Q x_scale:F x_zero_point?:Q y_scale:F y_zero_point?:Q -> Y:Q "
    f"| {_WINDOW} kernel_shape:INTS! ceil_mode=0 count_include_pad=0 channels_last=0",
    "QLinearConv": "x:Q x_scale:F x_zero_point:Q w:Q w_scale:F w_zero_point:Q y_scale:F y_zero_point:Q B?:I "
    f"-> y:Q | {_FILTER} channels_last=0",
    "NhwcMaxPool": f"x:Q -> y:Q | {_WINDOW} kernel_shape:INTS! dilations:INTS ceil_mode=0",
}


def ms(name: str) -> str:
    """The full name of one of these operators."""
    return name if name in IN_ONNX_DOMAIN else f"{MICROSOFT}.{name}"


OPERATORS = {ms(name): signature for name, signature in SIGNATURES.items()}
