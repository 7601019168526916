// RUN: tflower-opt %s -canonicalize | FileCheck %s

// CHECK-LABEL: @add_of_negation(
// CHECK-NEXT: %0 = "tf.Sub"(%arg1, %arg0) {device = "/device:GPU:0"}
// CHECK-NEXT: %1 = "tf.Sub"(%arg1, %arg0)
// CHECK-NEXT: %2 = "tf.AddV2"(%arg1, %arg0)
// CHECK-NEXT: return %0, %1, %2
func.func @add_of_negation(%x: tensor<4xf32>, %y: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) {
  %n = "tf.Neg"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %a = "tf.Add"(%n, %y) {device = "/device:GPU:0"} : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %b = "tf.AddV2"(%y, %n) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %c = "tf.Sub"(%y, %n) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %a, %b, %c : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @square_of_difference(
// CHECK-NEXT: %0 = "tf.SquaredDifference"(%arg0, %arg1)
// CHECK-NEXT: return %0
func.func @square_of_difference(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %d = "tf.Sub"(%x, %y) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %s = "tf.Square"(%d) : (tensor<4xf32>) -> tensor<4xf32>
  return %s : tensor<4xf32>
}

// CHECK-LABEL: @complex_square_stays(
// CHECK-NEXT: %0 = "tf.Sub"(%arg0, %arg1)
// CHECK-NEXT: %1 = "tf.Square"(%0)
// CHECK-NEXT: return %1
func.func @complex_square_stays(%x: tensor<4xcomplex<f32>>, %y: tensor<4xcomplex<f32>>) -> tensor<4xcomplex<f32>> {
  %d = "tf.Sub"(%x, %y) : (tensor<4xcomplex<f32>>, tensor<4xcomplex<f32>>) -> tensor<4xcomplex<f32>>
  %s = "tf.Square"(%d) : (tensor<4xcomplex<f32>>) -> tensor<4xcomplex<f32>>
  return %s : tensor<4xcomplex<f32>>
}

// CHECK-LABEL: @divide_by_root(
// CHECK-NEXT: %0 = "tf.Rsqrt"(%arg1)
// CHECK-NEXT: %1 = "tf.Mul"(%arg0, %0)
// CHECK-NEXT: %2 = "tf.Rsqrt"(%arg1)
// CHECK-NEXT: %3 = "tf.MulNoNan"(%2, %arg0)
// CHECK-NEXT: return %1, %3
func.func @divide_by_root(%x: tensor<4xf32>, %y: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %r = "tf.Sqrt"(%y) : (tensor<4xf32>) -> tensor<4xf32>
  %a = "tf.RealDiv"(%x, %r) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %b = "tf.Xdivy"(%x, %r) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %a, %b : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @truncating_division_stays(
// CHECK-NEXT: %0 = "tf.Sqrt"(%arg1)
// CHECK-NEXT: %1 = "tf.TruncateDiv"(%arg0, %0)
// CHECK-NEXT: return %1
func.func @truncating_division_stays(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %r = "tf.Sqrt"(%y) : (tensor<4xf32>) -> tensor<4xf32>
  %a = "tf.TruncateDiv"(%x, %r) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %a : tensor<4xf32>
}

// CHECK-LABEL: @divide_by_constant(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<[5.000000e-01, 2.500000e-01]> : tensor<2xf32>}>
// CHECK-NEXT: %0 = "tf.Mul"(%arg0, %cst) {device = "/device:GPU:0"}
// CHECK-NEXT: return %0
func.func @divide_by_constant(%x: tensor<2xf32>) -> tensor<2xf32> {
  %c = "tf.Const"() {value = dense<[2.0, 4.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %a = "tf.RealDiv"(%x, %c) {device = "/device:GPU:0"} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %a : tensor<2xf32>
}

// CHECK-LABEL: @reciprocal_would_overflow(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<9.999940e-41> : tensor<f32>}>
// CHECK-NEXT: %0 = "tf.RealDiv"(%arg0, %cst)
// CHECK-NEXT: return %0
func.func @reciprocal_would_overflow(%x: tensor<2xf32>) -> tensor<2xf32> {
  %c = "tf.Const"() {value = dense<1.0e-40> : tensor<f32>} : () -> tensor<f32>
  %a = "tf.RealDiv"(%x, %c) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %a : tensor<2xf32>
}

// CHECK-LABEL: @no_nan(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<[2.000000e+00, 4.000000e+00]> : tensor<2xf32>}>
// CHECK-NEXT: %cst_0 = "tf.Const"() <{value = dense<[0.000000e+00, 4.000000e+00]> : tensor<2xf32>}>
// CHECK-NEXT: %cst_1 = "tf.Const"() <{value = dense<0.000000e+00> : tensor<2xf32>}>
// CHECK-NEXT: %0 = "tf.Mul"(%arg0, %cst)
// CHECK-NEXT: %1 = "tf.DivNoNan"(%arg0, %cst_0)
// CHECK-NEXT: %2 = "tf.Div"(%arg0, %cst)
// CHECK-NEXT: return %0, %1, %cst_1, %2
func.func @no_nan(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) {
  %c = "tf.Const"() {value = dense<[2.0, 4.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %m = "tf.Const"() {value = dense<[0.0, 4.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %z = "tf.Const"() {value = dense<0.0> : tensor<2xf32>} : () -> tensor<2xf32>
  %a = "tf.MulNoNan"(%x, %c) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %b = "tf.DivNoNan"(%x, %m) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %d = "tf.DivNoNan"(%x, %z) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %e = "tf.DivNoNan"(%x, %c) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %a, %b, %d, %e : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: @no_nan_keeps_the_broadcast(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<0.000000e+00> : tensor<2xf32>}>
// CHECK-NEXT: %cst_0 = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}>
// CHECK-NEXT: %0 = "tf.MulNoNan"(%arg1, %cst_0)
// CHECK-NEXT: return %cst, %0
func.func @no_nan_keeps_the_broadcast(%x: tensor<2xf32>, %y: tensor<?xf32>) -> (tensor<2xf32>, tensor<?xf32>) {
  %z = "tf.Const"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %a = "tf.MulNoNan"(%x, %z) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %b = "tf.MulNoNan"(%y, %z) : (tensor<?xf32>, tensor<f32>) -> tensor<?xf32>
  return %a, %b : tensor<2xf32>, tensor<?xf32>
}

// CHECK-LABEL: @powers(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<1.000000e+00> : tensor<2xf32>}>
// CHECK-NEXT: %cst_0 = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}>
// CHECK-NEXT: %0 = "tf.Pow"(%arg1, %cst_0)
// CHECK-NEXT: return %cst, %0, %arg1
func.func @powers(%x: tensor<2xf32>, %y: tensor<?xf32>) -> (tensor<2xf32>, tensor<?xf32>, tensor<?xf32>) {
  %z = "tf.Const"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %o = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %a = "tf.Pow"(%x, %z) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %b = "tf.Pow"(%y, %z) : (tensor<?xf32>, tensor<f32>) -> tensor<?xf32>
  %c = "tf.Pow"(%y, %o) : (tensor<?xf32>, tensor<f32>) -> tensor<?xf32>
  return %a, %b, %c : tensor<2xf32>, tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @logarithms(
// CHECK-NEXT: %0 = "tf.LogSoftmax"(%arg0)
// CHECK-NEXT: %1 = "tf.Log1p"(%arg0)
// CHECK-NEXT: return %0, %1
func.func @logarithms(%x: tensor<2x4xf32>) -> (tensor<2x4xf32>, tensor<2x4xf32>) {
  %o = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %s = "tf.Softmax"(%x) : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %a = "tf.Log"(%s) : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %p = "tf.AddV2"(%o, %x) : (tensor<f32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  %b = "tf.Log"(%p) : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %a, %b : tensor<2x4xf32>, tensor<2x4xf32>
}

// CHECK-LABEL: @clamps(
// CHECK-NEXT: %0 = "tf.Relu6"(%arg0)
// CHECK-NEXT: %1 = "tf.Relu"(%arg0)
// CHECK-NEXT: return %0, %1
func.func @clamps(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %z = "tf.Const"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %s = "tf.Const"() {value = dense<6.0> : tensor<f32>} : () -> tensor<f32>
  %m = "tf.Minimum"(%x, %s) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %a = "tf.Maximum"(%m, %z) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %b = "tf.Maximum"(%x, %z) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return %a, %b : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @maximum_that_broadcasts(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<0.000000e+00> : tensor<4xf32>}>
// CHECK-NEXT: %0 = "tf.Maximum"(%arg0, %cst)
// CHECK-NEXT: return %0
func.func @maximum_that_broadcasts(%x: tensor<f32>) -> tensor<4xf32> {
  %z = "tf.Const"() {value = dense<0.0> : tensor<4xf32>} : () -> tensor<4xf32>
  %a = "tf.Maximum"(%x, %z) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
  return %a : tensor<4xf32>
}

// CHECK-LABEL: @no_integer_relu_on_gpu(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<0> : tensor<i32>}>
// CHECK-NEXT: %0 = "tf.Maximum"(%arg0, %cst) {device = "/device:GPU:0"}
// CHECK-NEXT: return %0
func.func @no_integer_relu_on_gpu(%x: tensor<4xi32>) -> tensor<4xi32> {
  %z = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %a = "tf.Maximum"(%x, %z) {device = "/device:GPU:0"} : (tensor<4xi32>, tensor<i32>) -> tensor<4xi32>
  return %a : tensor<4xi32>
}

// CHECK-LABEL: @zero_terms(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<0.000000e+00> : tensor<2xf32>}>
// CHECK-NEXT: %0 = "tf.AddN"(%arg0, %arg0, %cst)
// CHECK-NEXT: return %arg0, %arg1, %0
func.func @zero_terms(%x: tensor<2xf32>, %y: tensor<*xf32>) -> (tensor<2xf32>, tensor<*xf32>, tensor<2xf32>) {
  %z = "tf.Const"() {value = dense<0.0> : tensor<2xf32>} : () -> tensor<2xf32>
  %a = "tf.AddN"(%z, %x, %z) : (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %b = "tf.AddN"(%y) : (tensor<*xf32>) -> tensor<*xf32>
  %c = "tf.AddN"(%x, %x, %z) : (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %a, %b, %c : tensor<2xf32>, tensor<*xf32>, tensor<2xf32>
}

// CHECK-LABEL: @neutral_operands(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<0> : tensor<2xi32>}>
// CHECK-NEXT: %0 = "tf.Sub"(%cst, %arg0)
// CHECK-NEXT: return %0
func.func @neutral_operands(%x: tensor<?x2xi32>) -> tensor<?x2xi32> {
  %z = "tf.Const"() {value = dense<0> : tensor<2xi32>} : () -> tensor<2xi32>
  %o = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %a = "tf.AddV2"(%z, %x) : (tensor<2xi32>, tensor<?x2xi32>) -> tensor<?x2xi32>
  %b = "tf.Mul"(%a, %o) : (tensor<?x2xi32>, tensor<i32>) -> tensor<?x2xi32>
  %c = "tf.Sub"(%z, %b) : (tensor<2xi32>, tensor<?x2xi32>) -> tensor<?x2xi32>
  return %c : tensor<?x2xi32>
}
