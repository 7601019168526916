"""The update formula of each optimizer.

Where `tf-opt` decomposes an op too, the order of evaluation here is the order of its output.
"""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.emitter import current_emitter
from tflower.rewrite.templates import setting
from tflower.rewrite.values import Val
from tflower.rules.optimizer_forms import optimizer
from tflower.rules.slots import Slot


@optimizer(tf.ResourceApplyGradientDescent)
def gradient_descent(var: Slot, alpha: Val, delta: Val) -> None:
    var.write(var.read() - alpha * delta)


def _shrink(value: Val, rate: Val, l1: Val, l2: Val) -> Val:
    """The proximal step: towards zero by the l1 penalty, then scaled by the l2 penalty."""
    thresholded = tf.Sign(value) * tf.Maximum(tf.Abs(value) - rate * l1, 0)
    return tf.SelectV2(l1 > 0, thresholded, value) / tf.Add(1, rate * l2)


@optimizer(tf.ResourceApplyProximalGradientDescent)
def proximal_gradient_descent(var: Slot, alpha: Val, l1: Val, l2: Val, delta: Val) -> None:
    var.write(_shrink(var.read() - delta * alpha, alpha, l1, l2))


@optimizer(tf.ResourceApplyMomentum)
def momentum(var: Slot, accum: Slot, lr: Val, grad: Val, momentum: Val, use_nesterov: bool) -> None:
    velocity = accum.read() * momentum + grad
    accum.write(velocity)
    var.sub(grad * lr + velocity * (momentum * lr) if use_nesterov else velocity * lr)


@optimizer(tf.ResourceApplyKerasMomentum)
def keras_momentum(
    var: Slot, accum: Slot, lr: Val, grad: Val, momentum: Val, use_nesterov: bool
) -> None:
    kept, push = accum.read() * momentum, grad * lr
    velocity = kept - push
    accum.write(velocity)
    var.add(velocity * momentum - push if use_nesterov else velocity)


@optimizer(tf.ResourceApplyAdagrad, tf.ResourceApplyAdagradV2)
def adagrad(
    var: Slot, accum: Slot, lr: Val, grad: Val, update_slots: bool, epsilon: Val | None = None
) -> None:
    power = accum.read() + grad * grad if update_slots else accum.read()
    var.sub(lr * grad / (tf.Sqrt(power) if epsilon is None else tf.Sqrt(power) + epsilon))
    if update_slots:
        accum.write(power)


@optimizer(tf.ResourceApplyProximalAdagrad)
def proximal_adagrad(var: Slot, accum: Slot, lr: Val, l1: Val, l2: Val, grad: Val) -> None:
    if setting("as_tf_opt"):  # it makes the constant 1 ahead of the 0
        current_emitter().as_val(1, grad.dtype)
    power = accum.read() + tf.Square(grad)
    rate = lr * tf.Rsqrt(power)
    var.write(_shrink(var.read() - grad * rate, rate, l1, l2))
    accum.write(power)


@optimizer(tf.ResourceApplyAdagradDA)
def adagrad_dual_averaging(
    var: Slot,
    gradient_accumulator: Slot,
    gradient_squared_accumulator: Slot,
    grad: Val,
    lr: Val,
    l1: Val,
    l2: Val,
    global_step: Val,
) -> None:
    total = gradient_accumulator.read() + grad
    power = gradient_squared_accumulator.read() + tf.Square(grad)
    steps = tf.Cast(global_step, DstT=grad.dtype)
    thresholded = tf.Sign(total) * tf.Maximum(tf.Abs(total) - steps * l1, 0)
    var.write(-lr * tf.SelectV2(l1 > 0, thresholded, total) / (l2 * steps * lr + tf.Sqrt(power)))
    gradient_accumulator.write(total)
    gradient_squared_accumulator.write(power)


@optimizer(tf.ResourceApplyAdadelta)
def adadelta(
    var: Slot, accum: Slot, accum_update: Slot, lr: Val, rho: Val, epsilon: Val, grad: Val
) -> None:
    power = rho * accum.read() + (1 - rho) * tf.Square(grad)
    past = accum_update.read()
    step = grad * tf.Sqrt(past + epsilon) * tf.Rsqrt(power + epsilon)
    var.sub(lr * step)
    accum.write(power)
    accum_update.write(rho * past + (1 - rho) * tf.Square(step))


@optimizer(tf.ResourceApplyFtrl, tf.ResourceApplyFtrlV2)
def ftrl(
    var: Slot,
    accum: Slot,
    linear: Slot,
    grad: Val,
    lr: Val,
    l1: Val,
    l2: Val,
    lr_power: Val,
    multiply_linear_by_lr: bool,
    sparse: bool,
    l2_shrinkage: Val | None = None,
) -> None:
    pull = grad if l2_shrinkage is None else grad + l2_shrinkage * var.read() * 2
    power = accum.read() + tf.Square(grad)
    if multiply_linear_by_lr:
        pull *= lr
    scale = power**-lr_power
    growth = scale - accum.read() ** -lr_power
    change = pull - (growth if multiply_linear_by_lr else growth / lr) * var.read()
    total = linear.read() + change
    linear.write(total)
    if multiply_linear_by_lr:
        bound, quadratic = l1 * lr, scale + 2 * l2 * lr
    else:
        bound, quadratic = l1, scale / lr + 2 * l2
    # At 0/0 TensorFlow's dense kernel gives 0, and its sparse one NaN.
    if sparse:
        var.write((tf.Maximum(tf.Minimum(total, bound), -bound) - total) / quadratic)
    else:
        shrunk = (bound * tf.Sign(total) - total) / quadratic
        var.write(tf.SelectV2(tf.Abs(total) > bound, shrunk, 0))
    accum.write(power)


@optimizer(tf.ResourceApplyAdam, tf.ResourceApplyAdamWithAmsgrad)
def adam(
    var: Slot,
    m: Slot,
    v: Slot,
    beta1_power: Val,
    beta2_power: Val,
    lr: Val,
    beta1: Val,
    beta2: Val,
    epsilon: Val,
    grad: Val,
    use_nesterov: bool = False,
    vhat: Slot | None = None,
) -> None:
    rate = lr * (tf.Sqrt(1 - beta2_power) / (1 - beta1_power))
    mean = beta1 * m.read() + (1 - beta1) * grad
    peak = power = beta2 * v.read() + (1 - beta2) * tf.Square(grad)
    if vhat is not None:
        peak = tf.Maximum(vhat.read(), power)
        vhat.write(peak)
    direction = mean * beta1 + (1 - beta1) * grad if use_nesterov else mean
    var.sub(rate * direction / (tf.Sqrt(peak) + epsilon))
    m.write(mean)
    v.write(power)


@optimizer(tf.ResourceApplyAdaMax)
def adamax(
    var: Slot,
    m: Slot,
    v: Slot,
    beta1_power: Val,
    lr: Val,
    beta1: Val,
    beta2: Val,
    epsilon: Val,
    grad: Val,
) -> None:
    mean = beta1 * m.read() + (1 - beta1) * grad
    peak = tf.Maximum(beta2 * v.read(), tf.Abs(grad))
    var.sub(lr / (1 - beta1_power) * (mean / (peak + epsilon)))
    m.write(mean)
    v.write(peak)


@optimizer(tf.ResourceApplyRMSProp)
def rms_prop(
    var: Slot, ms: Slot, mom: Slot, lr: Val, rho: Val, momentum: Val, epsilon: Val, grad: Val
) -> None:
    power = ms.read() * rho + tf.Square(grad) * (1 - rho)
    ms.write(power)
    velocity = momentum * mom.read() + lr * grad / tf.Sqrt(power + epsilon)
    mom.write(velocity)
    var.sub(velocity)


@optimizer(tf.ResourceApplyCenteredRMSProp)
def centered_rms_prop(
    var: Slot,
    mg: Slot,
    ms: Slot,
    mom: Slot,
    lr: Val,
    rho: Val,
    momentum: Val,
    epsilon: Val,
    grad: Val,
) -> None:
    power = grad * grad * (1 - rho) + ms.read() * rho
    ms.write(power)
    mean = grad * (1 - rho) + mg.read() * rho
    mg.write(mean)
    velocity = momentum * mom.read() + lr * grad / tf.Sqrt(power - tf.Square(mean) + epsilon)
    mom.write(velocity)
    var.sub(velocity)


def _agreement(m: Slot, beta: Val, grad: Val) -> Val:
    """Update the moving average; 1 where the gradient has its sign, and -1 where it opposes it."""
    mean = m.read() * beta + grad * (1 - beta)
    m.write(mean)
    return tf.Sign(grad) * tf.Sign(mean)


@optimizer(tf.ResourceApplyAddSign)
def add_sign(
    var: Slot, m: Slot, lr: Val, alpha: Val, sign_decay: Val, beta: Val, grad: Val
) -> None:
    var.sub(lr * (alpha + sign_decay * _agreement(m, beta, grad)) * grad)


@optimizer(tf.ResourceApplyPowerSign)
def power_sign(
    var: Slot, m: Slot, lr: Val, logbase: Val, sign_decay: Val, beta: Val, grad: Val
) -> None:
    var.sub(lr * tf.Exp(logbase * sign_decay * _agreement(m, beta, grad)) * grad)
