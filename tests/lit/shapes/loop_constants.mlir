// RUN: tflower-opt %s -tf-shape-inference | filecheck %s

// An operand that the loop hands on unchanged is a constant inside it. A counter is not.
func.func @main(%x: tensor<f32>) {
  %four = "tf.Const"() {value = dense<4> : tensor<1xi32>} : () -> tensor<1xi32>
  %r:2 = "tf.WhileRegion"(%four, %four) ({
  ^bb0(%fixed: tensor<*xi32>, %counter: tensor<*xi32>):
    %go = "tf.Unknown"() : () -> tensor<i1>
    "tf.Yield"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%fixed: tensor<*xi32>, %counter: tensor<*xi32>):
    // CHECK: "tf.Fill"{{.*}} -> tensor<4xf32>
    %a = "tf.Fill"(%fixed, %x) : (tensor<*xi32>, tensor<f32>) -> tensor<*xf32>
    // CHECK: "tf.Fill"{{.*}} -> tensor<?xf32>
    %b = "tf.Fill"(%counter, %x) : (tensor<*xi32>, tensor<f32>) -> tensor<*xf32>
    %next = "tf.AddV2"(%counter, %fixed) : (tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
    "tf.Yield"(%fixed, %next) : (tensor<*xi32>, tensor<*xi32>) -> ()
  }) {is_stateless = false} : (tensor<1xi32>, tensor<1xi32>) -> (tensor<*xi32>, tensor<*xi32>)
  return
}
