"""The table of PyTorch forms, and of the operators that have none."""

from backends.translation.forms import Forms

_REASONS = {
    "a subgraph's tensors have no known types, and tracers take only restricted control flow": "If Loop Scan",
    "it is in torchvision, not in PyTorch": "DeformConv NonMaxSuppression RoiAlign",
    "PyTorch's recurrent layers fix the activations, and have no clipping or peepholes": "GRU LSTM RNN",
    "PyTorch has no public kernel for it, and its quantized tensors are deprecated": (
        "ConvInteger DynamicQuantizeLinear QLinearConv QLinearMatMul"
    ),
    "PyTorch counts its indices within each channel, and ONNX's may point into any": "MaxUnpool",
    "`torch.unique` always sorts, and gives no first indices": "Unique",
    "in PyTorch it is a block of many calls and not one operator": ("Attention RotaryEmbedding"),
    "PyTorch's transforms give complex tensors, which a case does not have": "DFT STFT",
}
FORMS = Forms(_REASONS)
NO_FORM, form, same_name, template = FORMS.lacking, FORMS.form, FORMS.same_name, FORMS.template
