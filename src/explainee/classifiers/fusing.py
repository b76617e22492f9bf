"""Merge each convolution with the sum and the activation that follow it. For the CPU."""

import operator

import torch
from torch import Tensor, fx, nn

from explainee.classifiers.convolutions import FixedConv2d
from explainee.classifiers.linears import FixedLinear

ACTIVATIONS: dict[object, str] = {
    **dict.fromkeys([nn.ReLU, torch.relu, nn.functional.relu], "relu"),
    **dict.fromkeys([nn.GELU, nn.functional.gelu], "gelu"),
    **dict.fromkeys([nn.SiLU, nn.functional.silu], "swish"),
    **dict.fromkeys([nn.Hardswish, nn.functional.hardswish], "hardswish"),
}
SUMS = (operator.add, torch.add)


class _Fused(nn.Module):
    def __init__(self, convolution: FixedConv2d, then: str) -> None:
        super().__init__()
        self.convolution, self.then = convolution, then

    def forward(self, values: Tensor, addend: Tensor | None = None) -> Tensor:
        return self.convolution.forward(values, addend, self.then)


class _Tracer(fx.Tracer):
    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        is_fixed = isinstance(m, FixedConv2d | FixedLinear)
        return is_fixed or super().is_leaf_module(m, module_qualified_name)


def fused(module: nn.Module) -> nn.Module:
    root = nn.Sequential(module)  # so that the model's own hooks are traced too
    traced = fx.GraphModule(root, _Tracer().trace(root))
    graph = traced.graph

    def layer(node: fx.Node) -> nn.Module | None:
        found = traced.get_submodule(str(node.target)) if node.op == "call_module" else None
        return None if found is None or found._forward_hooks else found

    def only_user(node: fx.Node) -> fx.Node | None:
        return next(iter(node.users)) if len(node.users) == 1 else None

    def activation(node: fx.Node) -> str | None:
        options = vars(found) if (found := layer(node)) is not None else node.kwargs
        exact = options.get("approximate", "none") == "none"
        return ACTIVATIONS.get(node.target if found is None else type(found)) if exact else None

    for node in list(graph.nodes):
        if isinstance(layer(node), nn.Identity):
            node.replace_all_uses_with(node.all_input_nodes[0])
            graph.erase_node(node)
    for node in list(graph.nodes):
        if not isinstance(convolution := layer(node), FixedConv2d):
            continue
        chain, inputs, user = [node], node.args, only_user(node)
        # Only where nothing runs in between, which could change an input in place.
        if user is node.next and user.target in SUMS and len(user.all_input_nodes) == 2:
            chain.append(user)
            inputs += tuple(other for other in user.args if other is not node)
            user = only_user(user)
        then = activation(user) if user is chain[-1].next else None
        if user and then and (then == "relu" or len(chain) == 1):
            chain.append(user)
            traced.add_submodule(f"fused_{node.name}", _Fused(convolution, then))
            with graph.inserting_after(user):
                user.replace_all_uses_with(graph.call_module(f"fused_{node.name}", inputs))
            for replaced in reversed(chain):
                graph.erase_node(replaced)
    traced.recompile()
    return traced
