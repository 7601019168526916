"""Gradients of image resizing. The kernels work in f32, whatever the image's type."""

from __future__ import annotations

from typing import Any

from tflower.dialect.dims import Dims
from tflower.rewrite import tf
from tflower.rewrite.gradients import Gradients, gradient, refuse
from tflower.rewrite.tensors import TfOp, cast, dims_of, full_like
from tflower.rewrite.values import Val


def _size(image: Val) -> Dims:
    return dims_of(image)[1:3]


def _interpolating(forward: TfOp, backward: TfOp) -> None:
    @gradient(forward)
    def resize(dy: Val, images: Val, attrs: dict[str, Any]) -> Val:
        return cast(backward(dy, full_like(images, 0, "f32"), **attrs), images.dtype)

    @gradient(backward)
    def resize_grad(dy: Val, grads: Val, attrs: dict[str, Any]) -> Gradients:
        return forward(dy, _size(grads), **attrs), None


_interpolating(tf.ResizeBilinear, tf.ResizeBilinearGrad)
_interpolating(tf.ResizeBicubic, tf.ResizeBicubicGrad)


@gradient(tf.ResizeNearestNeighbor)
def nearest(dy: Val, images: Val, attrs: dict[str, Any]) -> Val:
    return tf.ResizeNearestNeighborGrad(dy, _size(images), **attrs)


@gradient(tf.ResizeNearestNeighborGrad)
def nearest_grad(dy: Val, grads: Val, attrs: dict[str, Any]) -> Val:
    return tf.ResizeNearestNeighbor(dy, _size(grads), **attrs)


def _only_by_image() -> Val:
    refuse("it has no gradient for its scale or translation; put tf.StopGradient before them")


@gradient(tf.ScaleAndTranslate)
def scale_and_translate(
    dy: Val, images: Val, scale: Val, translation: Val, attrs: dict[str, Any]
) -> Gradients:
    dx = tf.ScaleAndTranslateGrad(dy, full_like(images, 0, "f32"), scale, translation, **attrs)
    return cast(dx, images.dtype), None, _only_by_image, _only_by_image


@gradient(tf.ScaleAndTranslateGrad)
def scale_and_translate_grad(
    dy: Val, grads: Val, scale: Val, translation: Val, attrs: dict[str, Any]
) -> Gradients:
    d_grads = tf.ScaleAndTranslate(dy, _size(grads), scale, translation, **attrs)
    return d_grads, None, _only_by_image, _only_by_image
