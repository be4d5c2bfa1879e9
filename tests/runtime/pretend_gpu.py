"""A CPU that keeps a GPU's rules about where tensors are, so that any machine can check them."""

from contextlib import contextmanager, nullcontext

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

_CUDA, _CPU = torch.device("cuda:0"), torch.device("cpu")
_INDEXING = {"__getitem__", "__setitem__", "index_put", "index_put_"}
_PRODUCTS = {"matmul", "__matmul__", "__rmatmul__", "mm", "bmm", "mv", "dot", "linear"}
_CROSSING = {"copy_", "_has_compatible_shallow_copy_type", "_pack_padded_sequence", "backward"}


@contextmanager
def pretend_gpu():
    with pytest.MonkeyPatch.context() as patch, _Rules():
        patch.setattr(torch.cuda, "device_count", lambda: 1)
        patch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
        patch.setattr("groundling.runtime.devices._seeded_gpu", lambda *_: nullcontext())
        patch.setattr(torch.nn.Parameter, "__deepcopy__", _copied_parameter)
        yield


class _Rules(TorchFunctionMode):
    def __torch_function__(self, function, _, arguments=(), options=None):
        name, options = getattr(function, "__name__", ""), dict(options or {})
        if name in ("__get__", "__set__"):
            return _attribute(function, *arguments)
        if name in ("to", "cpu"):
            return _moved(*arguments, **options | ({"device": _CPU} if name == "cpu" else {}))
        if name in ("_parse_to", "__deepcopy__"):
            return function(*arguments, **options)
        tensors = _tensors((arguments, options))
        is_away = any(map(_is_away, tensors))
        if is_away:
            _check_places(name, tensors, arguments)
            _check_kernel(name, tensors, arguments)
        if options.get("device") is not None:
            is_away = torch.device(options["device"]).type == "cuda"
            options["device"] = _CPU if is_away else options["device"]
        result = function(*arguments, **options)
        if is_away and name != "copy_":
            for tensor in _tensors(result)[: 1 if name == "_pack_padded_sequence" else None]:
                tensor.is_away = True
        return result


def _check_kernel(name, tensors, arguments):
    if name in _PRODUCTS and not tensors[0].is_floating_point():
        _fail("CUDA multiplies no matrices of integers")
    if name == "lstm" and torch.is_grad_enabled():
        is_packed = isinstance(arguments[1], torch.Tensor)
        if not arguments[6 + is_packed]:
            _fail("cuDNN has no gradient for an LSTM in evaluation mode")


def _check_places(name, tensors, arguments):
    if name in ("numpy", "__array__"):
        _fail("NumPy cannot read a tensor on the GPU")
    if name in _CROSSING or name.startswith(("_foreach", "_fused", "new_")):
        return
    if name in _INDEXING and _is_away(tensors[0]):
        # Indices may stay on the CPU, though not the values that are put there.
        tensors = _tensors(arguments[2:])
    # A number without axes can be used anywhere, unless it is written to.
    at_home = [one for one in tensors if not _is_away(one) and one.ndim]
    if at_home or (name.endswith("_") and name[-2] != "_" and not _is_away(_tensors(arguments)[0])):
        _fail(f"{name} was given tensors on two devices")


def _fail(message):
    raise RuntimeError(message)


def _attribute(function, tensor, *value):
    name = getattr(function.__self__, "__name__", "")
    if name == "device" and _is_away(tensor):
        return _CUDA
    result = function(tensor, *value)
    if name == "data" and value:
        tensor.is_away = _is_away(value[0])
    elif isinstance(result, torch.Tensor):
        result.is_away = _is_away(tensor)
    return result


def _moved(tensor, *arguments, **options):
    is_away = _is_away(tensor)
    if arguments and isinstance(arguments[0], torch.Tensor):
        is_away, dtype = _is_away(arguments[0]), arguments[0].dtype
    else:
        options.pop("copy", None)
        device, dtype, *_ = torch._C._nn._parse_to(*arguments, **options)
        is_away = is_away if device is None else device.type == "cuda"
    result = tensor.to(dtype or tensor.dtype, copy=is_away != _is_away(tensor))
    result.is_away = is_away
    return result


def _copied_parameter(parameter, _):
    copy = torch.nn.Parameter(parameter.data.clone(), parameter.requires_grad)
    copy.is_away = _is_away(parameter)
    return copy


def _tensors(nested):
    return [one for one in tree_leaves(nested) if isinstance(one, torch.Tensor)]


def _is_away(tensor):
    return getattr(tensor, "is_away", False)
