// RUN: tflower-opt %s -tf-shape-inference | filecheck %s

// RUN: tflower-opt %s -tf-shape-inference=thorough=true | filecheck %s --check-prefix THOROUGH

// CHECK: func @main({{.*}}) -> tensor<?xf32>
// THOROUGH: func @main({{.*}}) -> tensor<5xf32>
func.func @main(%x: tensor<5xf32>) -> tensor<?xf32> {
  %r = "tf.WhileRegion"(%x) ({
  ^bb0(%v: tensor<?xf32>):
    %go = "tf.Unknown"() : () -> tensor<i1>
    "tf.Yield"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%v: tensor<?xf32>):
    %next = "tf.Neg"(%v) : (tensor<?xf32>) -> tensor<?xf32>
    "tf.Yield"(%next) : (tensor<?xf32>) -> ()
  }) {is_stateless = false, shape_invariant} : (tensor<5xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}
