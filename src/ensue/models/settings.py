"""What scikit-learn asks of an estimator, without importing it."""

import inspect
from typing import Any, Self

from ensue.errors import SettingError


class Configurable:
    """An object whose settings are the arguments of its `__init__`, stored unchanged."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, by name."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **settings: Any) -> Self:
        """Change settings. They take effect at the next fit."""
        known = self.get_params()
        if unknown := sorted(settings.keys() - known.keys()):
            raise SettingError(
                f"{type(self).__name__} has no setting {unknown[0]!r}; it has {', '.join(known)}"
            )
        vars(self).update(settings)
        return self

    def _blank_like(self, **settings: Any) -> Self:
        """An unfitted copy."""
        return type(self)(**self.get_params() | settings)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.get_params().items())
        return f"{type(self).__name__}({settings})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))
