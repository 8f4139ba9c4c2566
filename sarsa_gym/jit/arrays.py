"""The array type of kernel fields: numba's own, without the test for a negative index."""

import operator
from typing import Any

from numba.core import errors, types
from numba.extending import lower_builtin, models, register_model
from numba.np import arrayobj


class Plain(types.Array):
    """An array that this package's kernels index only from the front."""

    def copy(self, *args: Any, **kwargs: Any) -> "Plain":
        like = super().copy(*args, **kwargs)
        return Plain(like.dtype, like.ndim, like.layout, readonly=not like.mutable)


register_model(Plain)(models.ArrayModel)


def _without_wraparound(lowering: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not context.enable_boundscheck:  # Users' rules keep Python's meaning of an index.
            array, index, *rest = signature.args
            args = [args[0], context.cast(builder, args[1], index, types.int64), *args[2:]]
            signature = signature.replace(args=(array, types.uint64, *rest))
        elif isinstance(signature.args[-1], types.Float) and not isinstance(
            signature.args[0].dtype, types.Float
        ):
            raise errors.TypingError("a float is put in an array of whole numbers")
        return lowering(context, builder, signature, args)

    return lower


lower_builtin(operator.getitem, Plain, types.Integer)(
    _without_wraparound(arrayobj.getitem_arraynd_intp)
)
lower_builtin(operator.setitem, Plain, types.Integer, types.Any)(
    _without_wraparound(arrayobj.setitem_array)
)
