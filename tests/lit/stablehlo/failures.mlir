// RUN: tflower-opt %s --tf-lower-to-stablehlo -split-input-file -verify-diagnostics

// Simplifying would drop this Tile.
func.func @main(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %once = "tf.Const"() {value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  // expected-error @+1 {{it always fails: 'multiples' must have shape [2], but has shape [1]; correct its operands}}
  %y = "tf.Tile"(%x, %once) : (tensor<2x3xf32>, tensor<1xi32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// -----

// The sum that it stands for would broadcast.
func.func @main(%v: tensor<!tf_type.resource<tensor<3xf32>>>, %x: tensor<1xf32>) {
  // expected-error @+1 {{'value' must have shape [3] as 'resource', but has shape [1]}}
  "tf.AssignAddVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<3xf32>>>, tensor<1xf32>) -> ()
  return
}

// -----

// Only the result's type says what shape is wanted.
func.func @main(%x: tensor<6xf32>, %shape: tensor<2xi32>) -> tensor<2x4xf32> {
  // expected-error @+1 {{6 elements do not fill [2, 4]}}
  %y = "tf.Reshape"(%x, %shape) : (tensor<6xf32>, tensor<2xi32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

func.func @main() -> tensor<3xf32> {
  %zero = "tf.Const"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %one = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  // expected-error @+1 {{its result has shape [1], not [3]}}
  %y = "tf.Range"(%zero, %one, %one) : (tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// -----

// Of two branches that would fail, only the one that these shapes take counts.
func.func @main(%x: tensor<3xf32>) -> tensor<*xf32> {
  %two = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %rank = "tf.Rank"(%x) : (tensor<3xf32>) -> tensor<i32>
  %is_matrix = "tf.Equal"(%rank, %two) : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %y = "tf.IfRegion"(%is_matrix) ({
    %inverse = "tf.MatrixInverse"(%x) : (tensor<3xf32>) -> tensor<*xf32>
    "tf.Yield"(%inverse) : (tensor<*xf32>) -> ()
  }, {
    // expected-error @+1 {{the axis 2 is out of range for rank 1}}
    %sums = "tf.Cumsum"(%x, %two) : (tensor<3xf32>, tensor<i32>) -> tensor<*xf32>
    "tf.Yield"(%sums) : (tensor<*xf32>) -> ()
  }) {is_stateless = true} : (tensor<i1>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// A fault in a branch that is never taken is none.
func.func @main(%x: tensor<3xf32>) -> tensor<*xf32> {
  %no = "tf.Const"() {value = dense<false> : tensor<i1>} : () -> tensor<i1>
  %y = "tf.IfRegion"(%no) ({
    %inverse = "tf.MatrixInverse"(%x) : (tensor<3xf32>) -> tensor<*xf32>
    "tf.Yield"(%inverse) : (tensor<*xf32>) -> ()
  }, {
    "tf.Yield"(%x) : (tensor<3xf32>) -> ()
  }) {is_stateless = true} : (tensor<i1>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
