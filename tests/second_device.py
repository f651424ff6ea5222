"""A simulated device. It computes on the processor but, like a GPU, refuses to mix its tensors with the processor's.

Registering it changes torch for good, so it is for a process of its own.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from lihe import Engine
from lihe.models import detectors
from lihe.models.device import Device

aten = torch.ops.aten
MAY_MIX = (aten.copy_.default, aten.index.Tensor)


class Far(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, near):
        layout = {"strides": near.stride(), "storage_offset": near.storage_offset(), "dtype": near.dtype}
        far = cls._make_wrapper_subclass(cls, near.shape, device="privateuseone:0", **layout)
        far.near = near
        return far

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        raise AssertionError("SecondDevice is not on.")


class SecondDevice(TorchDispatchMode):
    waits = 0  # how often the processor has needed a value from it

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        from_far = any(isinstance(each, Far) for each in tensors)
        to_far = kwargs["device"].type == "privateuseone" if kwargs.get("device") else from_far
        if from_far and operation not in MAY_MIX:
            assert all(isinstance(each, Far) or not each.dim() for each in tensors), f"Two devices in {operation}"
        if to_far and kwargs.get("device"):
            kwargs = kwargs | {"device": torch.device("cpu")}
        near_args, near_kwargs = tree_map_only(Far, lambda far: far.near, (args, kwargs))
        result = operation(*near_args, **near_kwargs)
        self.waits += from_far and (not to_far or operation is aten._local_scalar_dense.default)
        if operation._schema.is_mutable:
            return args[0]
        return tree_map_only(torch.Tensor, Far, result) if to_far else result


def answers_and_waits(settings, detector_side, batches):
    """For each batch of photos with their expressions."""
    detectors.SIDE = detector_side
    engine = Engine(settings)
    engine.load()
    _setup_privateuseone_for_python_backend()
    torch.__future__.set_overwrite_module_params_on_conversion(True)
    for name in ("tensor", "as_tensor"):  # these two go round the dispatcher
        make = getattr(torch, name)
        setattr(torch, name, lambda *args, device=None, make=make, **kwargs: make(*args, **kwargs).to(device))
    models, results = engine.models, []
    with SecondDevice() as mode:
        models.device = Device(torch.device("privateuseone:0"), torch.float32)
        for network in (models.owl, models.detector, models.vlm):
            network.device = models.device
            network.model.to(models.device.place)
        for batch in batches:
            before = mode.waits
            results.append((engine.ground_photos(batch), mode.waits - before))
    return results
