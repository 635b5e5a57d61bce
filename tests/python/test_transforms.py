"""`ferrel.transforms`, against NumPy's FFT and exact solutions."""

import ferrel
import numpy as np
import pytest
from ferrel.transforms import Box, Sphere, transform_many

RANDOM = np.random.default_rng(1)


@pytest.mark.parametrize("size", [(12, 1, 1), (6, 7, 1), (5, 4, 9)])
@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-14), ("single", 1e-5)])
def test_dense_batches_match_numpy(size, real, precision, tolerance):
    box = Box(size, real=real, precision=precision, device="cpu")
    values = RANDOM.normal(size=(3, *size[::-1]))
    values = values if real else values + 1j * values[::-1]
    expected = (np.fft.rfftn if real else np.fft.fftn)(values, axes=(1, 2, 3), norm="forward").reshape(3, -1)
    assert np.abs(box.direct(values) - expected).max() < tolerance
    assert np.abs(box.inverse(expected) - values).max() < tolerance
    assert box.direct(values[0]).dtype == (np.complex64 if precision == "single" else np.complex128)


def test_sparse_frequencies_and_strided_arrays():
    frequencies = np.array([[1, -2, 0], [-3, 0, 2], [0, 0, 0]])
    box, values = Box((8, 5, 4), frequencies, device="cpu"), RANDOM.normal(size=(3, 4)).view(complex).T
    dense, out = np.zeros((2, 4, 5, 8), complex), np.zeros((8, 5, 4, 4), complex)
    dense[:, frequencies[:, 2], frequencies[:, 1], frequencies[:, 0]] = values
    box.inverse(values, out=out.T[::-2])
    assert np.abs(out.T[::-2] - np.fft.ifftn(dense, axes=(1, 2, 3), norm="forward")).max() < 1e-14
    assert not out.T[::2].any()


def test_a_gradient_and_its_divergence_on_a_reduced_grid():
    sphere = Sphere([9, 15, 18, 21], 3, device="cpu", threads=1)
    (latitude, longitude, weight), (degree, order) = sphere.points(), sphere.wavenumbers()
    coefficients = sphere.direct(np.cos(latitude) * np.cos(longitude))
    assert np.allclose(coefficients, ((degree == 1) & (order == 1)) / np.sqrt(6), rtol=0, atol=1e-14)
    gradient = sphere.transform("gradient", coefficients)
    assert np.allclose(gradient, [-np.sin(longitude), -np.sin(latitude) * np.cos(longitude)], rtol=0, atol=1e-14)
    assert np.allclose(sphere.transform("direct_winds", gradient), [0 * coefficients, -2 * coefficients], rtol=0, atol=1e-14)
    assert np.allclose(sphere.direct(coefficients, adjoint=True), weight * sphere.inverse(coefficients), rtol=0, atol=1e-15)
    assert sphere.device == "cpu with 1 thread"


def test_many_plans_are_all_checked_before_any_is_used():
    plans, outs = [Sphere("F2", 1, device="cpu"), Box((2, 1, 1), device="cpu")], [np.zeros(3, complex), None]
    with pytest.raises(ferrel.InputError, match="in transform 2 of 2: the input has the shape"):
        transform_many(plans, "direct", [np.ones(32), np.ones(3)], outs=outs)
    assert not outs[0].any()
    on_sphere, in_box = transform_many(plans, "direct", [np.broadcast_to(1.0, 32), [[[3, 1]]]], outs=outs)
    assert on_sphere is outs[0] and np.allclose(on_sphere, [1, 0, 0]) and np.allclose(in_box, [2, 1])


def test_an_empty_batch_gives_an_empty_result():
    assert Sphere("F2", 1, device="cpu").transform("gradient", np.ones((0, 3))).shape == (2, 0, 32)


class OnGpu:
    shape = (3,)

    @property
    def __cuda_array_interface__(self):
        return {"data": (256, False), "shape": self.shape, "typestr": "<c16", "version": 3}


class Conjugated(OnGpu):
    def is_conj(self):
        return True


def test_mistakes_are_errors():
    sphere = Sphere("F2", 1, device="cpu")
    for call, words in [
        (lambda: Sphere("X2", 1), "no grid"),
        (lambda: Sphere(160, 159), "such as"),
        (lambda: Box(4), "three lengths"),
        (lambda: Box((2, 1, 1), device="cpu").transform("direct_winds", np.ones((1, 1, 2))), "needs a Sphere"),
        (lambda: sphere.direct(np.ma.masked_less(np.arange(32.0), 3)), "masked"),
        (lambda: Sphere("F2", -1), "truncation"),
        (lambda: Sphere("F2", 1, precision="half"), "no precision"),
        (lambda: Box((4, 4), None), "three lengths"),
        (lambda: Box((4, 4, 4), [[0, 0, 2**32]]), "out of range"),
        (lambda: Box((4, 4, 4), [[0, 0, 3], [0, 0, -1]], device="cpu"), "repeats"),
        (lambda: Box((4, 4, 4), [[0.5, 0, 0]]), "integers"),
        (lambda: sphere.direct(np.ones(32, complex)), "needs float64"),
        (lambda: sphere.direct(np.ones(32), out=np.zeros(3)), "needs complex128"),
        (lambda: sphere.direct(np.ones(32), out=np.broadcast_to(0j, 3)), "read-only"),
        (lambda: sphere.transform("curl", np.ones(32)), "no operation"),
        (lambda: sphere.inverse(Conjugated()), "resolve_conj"),
        (lambda: sphere.inverse(OnGpu()), "is on a GPU, but the plan is on cpu"),
    ]:
        with pytest.raises(ferrel.InputError, match=words):
            call()
