"""A live module is compared with its own `forward`. These tests need PyTorch, which the project does not."""

import numpy as np
import pytest

import logic2hw
from logic2hw import InputError
from tests import nets

torch = pytest.importorskip("torch")
nn = torch.nn

X = nets.all_rows(8).astype(np.float32)


class LogicLayer(nn.Module):
    def __init__(self, inputs, gates):
        super().__init__()
        self.in_dim = inputs
        self.weights = nn.Parameter(torch.randn(gates, 16))
        self.indices = tuple(torch.randint(inputs, (2, gates)))

    def forward(self, x):
        a, b = (x[:, side].long() for side in self.indices)
        return ((self.weights.argmax(1) >> (3 - 2 * a - b)) & 1).float()


class GroupSum(nn.Module):
    def __init__(self, k):
        super().__init__()
        self.k = k

    def forward(self, x):
        return x.view(len(x), self.k, -1).sum(-1)


class Net(nn.Module):
    def __init__(self, apply, **layers):
        super().__init__()
        self.apply_layers = apply
        for name, layer in layers.items():
            self.add_module(name, layer)

    def forward(self, x):
        return self.apply_layers(self, x)


class Sign(nn.Module):
    def forward(self, x):
        return torch.where(x >= 0, 1.0, -1.0)


class Thermometer:
    thresholds = None


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def gates():
    return nn.Sequential(LogicLayer(8, 24), LogicLayer(24, 24), GroupSum(3))


def assert_confirmed(circuit, model, x=X):
    assert "own forward" in circuit.info()["reading"]["confirmed_by"][0]
    with torch.no_grad():
        outputs = model.eval()(torch.tensor(x)).numpy()
    np.testing.assert_allclose(circuit.real_outputs(circuit.scores(x)), outputs, atol=1e-4)


WRAPPINGS = [lambda model: model, lambda model: [model], lambda model: (model,), lambda model: {"model": model}]


@pytest.mark.parametrize("wrap", WRAPPINGS)
def test_a_module_is_confirmed_however_it_is_passed(gates, wrap):
    circuit = logic2hw.load(wrap(gates))
    assert gates.training
    assert_confirmed(circuit, gates)
    with pytest.raises(InputError, match="differs from the module's own forward"):
        logic2hw.load(wrap(Net(lambda net, x: net.inner(1 - x), inner=gates)))


def test_so_is_one_behind_a_thermometer(gates):
    thermometer = Thermometer()
    thermometer.thresholds = torch.rand(4, 2)
    assert logic2hw.load([thermometer, gates]).info()["reading"]["confirmed"]
    with pytest.raises(InputError, match="differs"):
        logic2hw.load([thermometer, Net(lambda net, x: net.inner(x.flip(1)), inner=gates)])


def test_a_forward_that_raises_is_refused_unless_rows_stand_in(gates):
    broken = Net(lambda net, x: 1 / 0, inner=gates)
    with pytest.raises(InputError, match=r"raises ZeroDivisionError.*expect="):
        logic2hw.load(broken)
    assert logic2hw.load(broken, expect=(X, gates(torch.tensor(X)))).info()["reading"]["confirmed"]


@pytest.mark.parametrize(
    ("apply", "cause"), [(lambda net, x: net.inner(x)[:, :2], "gives 2 outputs"), (lambda net, x: (x, x), "a tuple")]
)
def test_outputs_of_another_form_are_not_passed_over(gates, apply, cause):
    with pytest.raises(InputError, match=cause):
        logic2hw.load(Net(apply, inner=gates))


def test_the_forward_shows_the_order_and_the_tau():
    def apply(net, x):
        return GroupSum(3)(net.l2(net.l3(net.l1(x)))) / 7

    model = Net(apply, l1=LogicLayer(8, 24), l2=LogicLayer(24, 24), l3=LogicLayer(24, 24))
    assert_confirmed(logic2hw.load(model, 3), model)


def test_a_module_without_a_group_sum(gates):
    assert_confirmed(logic2hw.load(gates[:2], 3), gates)


def binary(layer):
    layer.weight.data = layer.weight.data.sign()
    return layer


def test_any_other_module_goes_through_onnx():
    model = nn.Sequential(Sign(), binary(nn.Linear(8, 9)), nn.BatchNorm1d(9), Sign(), binary(nn.Linear(9, 3)))
    assert_confirmed(logic2hw.load(model), model, X - 0.5)
    with pytest.raises(InputError):
        logic2hw.load(nn.Sequential(Sign(), binary(nn.Linear(8, 9)), nn.Tanh(), binary(nn.Linear(9, 3))))


def test_a_convolution_needs_the_shape_of_a_sample():
    model = nn.Sequential(Sign(), binary(nn.Conv2d(2, 3, 2)), Sign(), nn.Flatten(), binary(nn.Linear(3, 3)))
    with pytest.raises(InputError, match="sample_shape="):
        logic2hw.load(model)
    assert_confirmed(logic2hw.load(model, sample_shape=(2, 2, 2)), model, X.reshape(-1, 2, 2, 2) - 0.5)


def test_steps_that_onnx_lacks_are_confirmed_as_dense_layers():
    model = Net(lambda net, x: torch.heaviside(net.layer(x), torch.ones(1)), layer=binary(nn.Linear(8, 3)))
    assert_confirmed(logic2hw.load(model), model)


def test_brevitas():
    qnn, quant = pytest.importorskip("brevitas.nn"), pytest.importorskip("brevitas.quant")

    def dense(inputs, outputs):
        return qnn.QuantLinear(inputs, outputs, bias=False, weight_quant=quant.SignedBinaryWeightPerTensorConst)

    def sign():
        return qnn.QuantIdentity(act_quant=quant.SignedBinaryActPerTensorConst)

    model = nn.Sequential(sign(), dense(8, 9), nn.BatchNorm1d(9), sign(), dense(9, 3))
    nn.init.normal_(model[2].bias, std=0.2)
    assert_confirmed(logic2hw.load(model), model, X - 0.5)
