"""Every kind of model, by the name that its files and the command line use."""

from importlib import import_module

from ensue.atomic import FilePath
from ensue.errors import NewerFileError
from ensue.models import KINDS
from ensue.models.base import Model
from ensue.models.file import opened


def model_class(kind: str) -> type[Model]:
    module, name = KINDS[kind]
    return getattr(import_module(f"ensue.models.{module}"), name)


def load(path: FilePath) -> Model:
    """Open a saved model of any kind. No code in the file is run."""
    with opened(path) as contents:
        if (kind := contents.facts["model"]) not in KINDS:
            raise NewerFileError(
                f"{path} holds a model of kind {kind!r:.40}, which this release lacks; "
                "upgrade ensue"
            )
        return model_class(kind).from_contents(contents)
