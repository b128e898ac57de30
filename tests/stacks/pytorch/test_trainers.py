"""`watch` around trainers that we did not write."""

from contextlib import nullcontext

import lightning
import pytest
import torch
import transformers
from torch import nn
from torch.utils.data import DataLoader

import tb_varhide
from tests.stacks.pytorch.nets import ROWS, calls, chain, findings, linear, numbers, report, shared, training

pytestmark = pytest.mark.filterwarnings("ignore")


def with_transformers(folder):
    sizes = {"n_layer": 2, "n_head": 2, "n_embd": 8, "vocab_size": 20, "bos_token_id": 0, "eos_token_id": 0}
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes))
    settings = transformers.TrainingArguments(
        folder,
        max_steps=3,
        per_device_train_batch_size=2,
        gradient_accumulation_steps=2,
        gradient_checkpointing=True,
        warmup_steps=2,
        bf16=True,
        use_cpu=True,
        report_to=[],
        save_strategy="no",
        disable_tqdm=True,
    )
    rows = [{"input_ids": tokens, "labels": tokens} for tokens in torch.randint(20, (8, 5))]
    return model, transformers.Trainer(model, settings, train_dataset=rows).train, ["transformer.wte.weight"]


class Lit(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = chain(a=linear(), norm=nn.LayerNorm(4), drop=nn.Dropout(), b=linear())

    def training_step(self, batch, _):
        self.log("loss", loss := self.net(batch).square().mean())
        return loss

    validation_step = training_step

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 0.1)


def with_lightning(folder):
    quiet = dict.fromkeys(
        ["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False
    )
    trainer = lightning.Trainer(max_steps=3, accumulate_grad_batches=2, gradient_clip_val=0.1, **quiet)
    model, rows = Lit(), DataLoader(torch.cat([ROWS] * 4), 2, shuffle=True)
    return model, lambda: trainer.fit(model, rows, rows), []


@pytest.mark.parametrize("make", [with_transformers, with_lightning])
def test_a_trainer(make, tmp_path):
    def trained(watches):
        torch.manual_seed(0)
        model, train, tied = make(tmp_path)
        with tb_varhide.watch(model, steps=1) if watches else nullcontext() as seen:
            train()
        return model, seen, tied

    (plain, *_), (model, seen, tied) = trained(False), trained(True)
    facts = report(seen)
    assert numbers(model) == numbers(plain)
    assert training(facts) == dict.fromkeys(dict(model.named_parameters()), "trains")
    assert (shared(facts), findings(facts), facts["blind_spots"]) == (tied, [], [])
    assert max(calls(facts).values()) == 1
    assert {tuple(variable["updated_by"]) for variable in facts["variables"]} == {("optimizer",)}
