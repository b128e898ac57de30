import warnings

import pytest
from torch.utils.tensorboard import SummaryWriter


@pytest.fixture
def add_graph(tmp_path_factory):
    """Gives the logdir that PyTorch's own writer logs a model to."""

    def log(model, *inputs, writer_class=SummaryWriter):
        folder = tmp_path_factory.mktemp("run")
        with warnings.catch_warnings(), writer_class(str(folder)) as writer:
            warnings.simplefilter("ignore")
            writer.add_graph(model, inputs)
        return folder

    return log
