import os
import threading
from argparse import Namespace
from pathlib import Path
from types import SimpleNamespace

import pytest
import timm
import torch
import torchvision
from networks import convnet
from safetensors.torch import save_file

from explainee.classifiers import loading
from explainee.classifiers.checkpoints import load_checkpoint
from explainee.classifiers.loading import fetch_model, load_model
from explainee.config.blocks import Model
from explainee.errors import InputError
from explainee.jobs import devices

pytestmark = pytest.mark.usefixtures("here")


def fetched(state, name="resnet10t", library="timm", **keys):
    torch.save(state, "weights.pt")
    Path("labels.txt").write_text("bee\nant\n")
    model = Model(name=name, library=library, checkpoint="weights.pt", labels="labels.txt", **keys)
    return fetch_model(model, Path("saved"))


@pytest.mark.parametrize(
    ("library", "name", "build"),
    [
        ("timm", "resnet10t", timm.create_model),
        ("torchvision", "squeezenet1_1", torchvision.models.get_model),
    ],
)
def test_a_wrapped_checkpoint_comes_back_offline_with_the_same_outputs(library, name, build):
    original, batch = build(name, num_classes=2).eval(), torch.randn(1, 3, 64, 64)
    card = fetched({f"module.{k}": v for k, v in original.state_dict().items()}, name, library)
    assert card.class_ids == ["bee", "ant"]
    assert torch.equal(load_model(card.architecture, Path("saved"))(batch), original(batch))


@pytest.mark.parametrize(
    "saved",
    [
        lambda state: {"epoch": 3, "model_state_dict": state, "optimizer": {"state": {}}},
        lambda state: {"model": state, "args": Namespace(lr=0.1)},
        lambda state: {"state_dict": {f"model._orig_mod.{k}": v for k, v in state.items()}},
    ],
    ids=["tutorial", "torchvision", "compiled in lightning"],
)
def test_a_training_checkpoint_gives_its_weights(saved):
    state = timm.create_model("test_resnet", num_classes=2).state_dict()
    card = fetched(saved(state), "test_resnet")
    loaded = load_model(card.architecture, Path("saved")).state_dict()
    assert all(torch.equal(loaded[key], state[key]) for key in state)


def test_a_checkpoint_with_two_sets_of_weights_names_them():
    state = convnet().state_dict()
    with pytest.raises(InputError, match="several sets of weights: state_dict, state_dict_ema"):
        fetched({"state_dict": state, "state_dict_ema": state})


def test_a_prefix_that_is_the_models_own_stays():
    original, fresh = (torch.nn.ModuleDict({"model": torch.nn.Linear(2, 2)}) for _ in range(2))
    save_file(original.state_dict(), "weights.safetensors")
    load_checkpoint(fresh, Path("weights.safetensors"), "mine")
    assert torch.equal(fresh["model"].weight, original["model"].weight)


def test_torchvisions_transformer_is_built_at_the_size_of_its_weights():
    model = Model(name="vit_b_16.IMAGENET1K_SWAG_E2E_V1", library="torchvision")
    with torch.device("meta"):
        assert loading._build(loading.describe_model(model).architecture).image_size == 384


def test_a_transformer_trained_at_its_own_size_and_normalisation():
    original = timm.create_model("test_vit", num_classes=2, img_size=(32, 48)).eval()
    card = fetched(original.state_dict(), "test_vit", size=(48, 32), mean=(0, 0, 0))
    assert (card.architecture.mean, card.architecture.std) == ((0, 0, 0), (0.5, 0.5, 0.5))
    batch = torch.randn(1, 3, 32, 48)
    assert torch.equal(load_model(card.architecture, Path("saved"))(batch), original(batch))


def test_a_factory_with_more_outputs_than_labels_is_refused():
    Path("mine.py").write_text("from networks import convnet")
    steps = {"size": (32, 32), "mean": (0, 0, 0), "std": (1, 1, 1)}
    with pytest.raises(InputError, match="has 3 outputs, but there are 2 labels"):
        fetched(convnet().state_dict(), "", factory="mine.py:convnet", **steps)


def test_a_checkpoint_of_another_shape_is_refused():
    with pytest.raises(InputError, match=r"weights\.pt does not fit resnet10t"):
        fetched(timm.create_model("resnet10t", num_classes=3).state_dict())


def test_pickled_code_is_not_run():
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    with pytest.raises(InputError, match="pickled code is never run"):
        fetched({"weight": MakesAFolder()})
    assert not Path("ran").exists()


def test_an_unknown_model_is_refused():
    with pytest.raises(InputError, match="timm has no classifier 'resnet51'"):
        fetch_model(Model(name="resnet51"), Path("saved"))


def test_a_job_with_a_gpu_that_it_cannot_use_fails_unless_told_to_use_the_processor(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for wanted, given in (("auto", True), ("cuda", False)):
        with pytest.raises(InputError, match="set `device: cpu`"):
            devices.claim_device(wanted, given)
    assert devices.claim_device("cpu", True).type == "cpu"
    assert devices.claim_device("auto", False).type == "cpu"


def test_concurrent_jobs_take_different_gpus_and_a_third_waits(monkeypatch, here):
    stand_in = SimpleNamespace(
        is_available=lambda: True,
        device_count=lambda: 2,
        get_device_properties=lambda index: SimpleNamespace(uuid=f"gpu{index}"),
        set_device=lambda index: None,
    )
    monkeypatch.setattr(torch, "cuda", stand_in)
    monkeypatch.setattr(devices.tempfile, "gettempdir", lambda: here)
    monkeypatch.setattr(devices, "_held", [])
    monkeypatch.setattr(devices, "run_test_operation", lambda device: None)
    taken = [devices.claim_device("auto", False).index for _ in range(2)]
    third = threading.Thread(target=lambda: taken.append(devices.claim_device("auto", False).index))
    third.start()
    third.join(0.5)
    assert taken == [0, 1]
    devices._held[1].close()  # as when the second job ends
    third.join()
    assert taken == [0, 1, 1]


@pytest.mark.parametrize("failing_step", ["get_device_properties", "run_test_operation"])
def test_gpu_that_cannot_compute_falls_back_to_the_cpu_with_the_cause(
    failing_step, monkeypatch, here, caplog
):
    def fail(_):
        raise RuntimeError("CUDA error: no kernel image is available\nSearch for ...")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "set_device", lambda index: None)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(uuid="gpu"))
    monkeypatch.setattr(devices.tempfile, "gettempdir", lambda: here)
    monkeypatch.setattr(
        devices if hasattr(devices, failing_step) else torch.cuda, failing_step, fail
    )
    assert devices.claim_device("auto", False).type == "cpu"
    assert "(CUDA error: no kernel image is available)" in caplog.text
    assert not devices._held
    with pytest.raises(InputError, match="no kernel image"):
        devices.claim_device("cuda", False)
