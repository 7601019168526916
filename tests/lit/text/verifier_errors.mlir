// RUN: tflower-opt %s -split-input-file -verify-diagnostics

func.func @operand_count(%x: tensor<f32>) {
  // expected-error@+1 {{expected 2 operands (x, y), but found 1}}
  %0 = "tf.Mul"(%x) : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @variadic_size(%i: tensor<1xi32>, %x: tensor<1xf32>) {
  // expected-error@+1 {{expected operands (indices..., data...), but found 3}}
  %0 = "tf.DynamicStitch"(%i, %i, %x) : (tensor<1xi32>, tensor<1xi32>, tensor<1xf32>) -> tensor<*xf32>
  return
}

// -----

func.func @element_type(%x: tensor<i32>) {
  // expected-error@+1 {{operand #0 ('x') must be tensor of}}
  %0 = "tf.Sqrt"(%x) : (tensor<i32>) -> tensor<i32>
  return
}

// -----

func.func @mixed_element_types(%x: tensor<f32>, %y: tensor<f64>) {
  %0 = "tf.AddV2"(%x, %x) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  // expected-error@+1 {{has element type f32, but operand #1 ('y') has f64}}
  %1 = "tf.AddV2"(%x, %y) : (tensor<f32>, tensor<f64>) -> tensor<f32>
  return
}

// -----

func.func @attributes(%x: tensor<2x2xf32>, %b: tensor<2xf32>) {
  %0 = "tf.MatMul"(%x, %x) {transpose_a = true} : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  // expected-error@+1 {{attribute 'transpose_a' failed to satisfy constraint: bool attribute}}
  %1 = "tf.MatMul"(%x, %x) {transpose_a = "yes"} : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  // expected-error@+1 {{one of NHWC, NCHW, but got "HWCN"}}
  %2 = "tf.BiasAdd"(%x, %b) {data_format = "HWCN"} : (tensor<2x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  // expected-error@+1 {{requires attribute 'value'}}
  %3 = "tf.Const"() : () -> tensor<f32>
  return
}

// -----

func.func @symbols(%x: tensor<f32>) {
  // expected-error@+1 {{refers to an undefined function @missing}}
  "tf.PartitionedCall"() {f = @missing} : () -> ()
  // expected-error@+1 {{has 0 passed values, but there are 1 in @symbols}}
  func.call @symbols() : () -> ()
  return
}
// expected-error@+1 {{redefinition of symbol named 'symbols'}}
func.func private @symbols(tensor<f32>)

// -----

func.func @dominance() {
  // expected-error@+1 {{operand #0 does not dominate this use}}
  %0 = "tf.Neg"(%1) : (tensor<f32>) -> tensor<f32>
  %1 = "tf.Source"() : () -> tensor<f32>
  return
}

// -----

func.func @dominance_of_blocks(%c: i1) -> tensor<f32> {
  cf.cond_br %c, ^a, ^b
^a:
  %0 = "tf.Source"() : () -> tensor<f32>
  cf.br ^b
^b:
  // expected-error@+1 {{operand #0 does not dominate this use}}
  return %0 : tensor<f32>
}

// -----

func.func @result_type(%x: tensor<2xf32>) -> tensor<*xf32> {
  // expected-error@+1 {{returned value #0 has type 'tensor<2xf32>', but it is 'tensor<*xf32>'}}
  return %x : tensor<2xf32>
}

// -----

func.func @no_island() {
  // expected-error@+1 {{put 'tf.NoOp' in an island}}
  tf_executor.graph {
    "tf.NoOp"() : () -> ()
  }
  return
}
