// RUN: tflower-opt %s --tf-lower-to-stablehlo -split-input-file -verify-diagnostics

// Every cause is listed, and nothing that merely follows from one.
func.func @main(%x: tensor<2x3xf32>, %axis: tensor<i32>, %size: tensor<1xi32>) -> (tensor<2x3xf32>, tensor<*xf32>, tensor<?xf32>, tensor<2x3xf32>) {
  %shape = "tf.Shape"(%x) : (tensor<2x3xf32>) -> tensor<2xi64>
  %one = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  // expected-error @+1 {{has no lowering to StableHLO; draw the numbers outside}}
  %noise = "tf.RandomCrop"(%x, %shape) : (tensor<2x3xf32>, tensor<2xi64>) -> tensor<2x3xf32>
  // expected-error @+1 {{its axis is known only at run time; make it a constant}}
  %sum = "tf.Sum"(%x, %axis) : (tensor<2x3xf32>, tensor<i32>) -> tensor<*xf32>
  // expected-error @+1 {{the shape of its result depends on values}}
  %ones = "tf.Fill"(%size, %one) : (tensor<1xi32>, tensor<f32>) -> tensor<?xf32>
  %follows = "tf.Exp"(%ones) : (tensor<?xf32>) -> tensor<?xf32>
  // expected-error @+1 {{has no lowering to StableHLO; state it in other ops}}
  %own = "tf.MatrixExponential"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return %noise, %sum, %follows, %own : tensor<2x3xf32>, tensor<*xf32>, tensor<?xf32>, tensor<2x3xf32>
}

// -----

// expected-error @+1 {{argument 0 of @main is tensor<?xf32>; fix its shape with --example-inputs}}
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = "tf.Exp"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

func.func @main(%x: tensor<4xi32>) -> tensor<?xi32> {
  %widths = "tf.Const"() {value = dense<1> : tensor<1x2xi32>} : () -> tensor<1x2xi32>
  %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  // expected-note @+1 {{its size depends on data}}
  %y, %places = "tf.Unique"(%x) : (tensor<4xi32>) -> (tensor<?xi32>, tensor<4xi32>)
  // expected-error @+1 {{padding cannot be masked for it}}
  %wide = "tf.MirrorPad"(%y, %widths) {mode = "SYMMETRIC"} : (tensor<?xi32>, tensor<1x2xi32>) -> tensor<?xi32>
  %both = "tf.ConcatV2"(%y, %wide, %axis) : (tensor<?xi32>, tensor<?xi32>, tensor<i32>) -> tensor<?xi32>
  return %both : tensor<?xi32>
}

// -----

func.func @main(%x: tensor<1xf32>, %limit: tensor<i32>) -> tensor<i32> {
  %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  // expected-error @+1 {{a value changes its shape as the loop goes round}}
  %y = "tf.WhileRegion"(%x) ({
  ^bb0(%a: tensor<?xf32>):
    %size = "tf.Size"(%a) : (tensor<?xf32>) -> tensor<i32>
    %more = "tf.Less"(%size, %limit) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "tf.Yield"(%more) : (tensor<i1>) -> ()
  }, {
  ^bb0(%a: tensor<?xf32>):
    %next = "tf.ConcatV2"(%a, %a, %axis) : (tensor<?xf32>, tensor<?xf32>, tensor<i32>) -> tensor<?xf32>
    "tf.Yield"(%next) : (tensor<?xf32>) -> ()
  }) {is_stateless = true, shape_invariant} : (tensor<1xf32>) -> tensor<?xf32>
  %count = "tf.Size"(%y) : (tensor<?xf32>) -> tensor<i32>
  return %count : tensor<i32>
}

// -----

func.func @main() -> tensor<!tf_type.string> {
  // expected-error @+1 {{StableHLO has no string tensors}}
  %text = "tf.Const"() {value = dense<"a"> : tensor<!tf_type.string>} : () -> tensor<!tf_type.string>
  return %text : tensor<!tf_type.string>
}

// -----

func.func @main(%x: tensor<3xf32>) -> tensor<2xf32> {
  %two = "tf.Const"() {value = dense<2> : tensor<1xi32>} : () -> tensor<1xi32>
  // expected-error @+1 {{it always fails}}
  %y = "tf.Slice"(%x, %two, %two) : (tensor<3xf32>, tensor<1xi32>, tensor<1xi32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
