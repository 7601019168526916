// RUN: tflower-opt %s -tf-shape-inference | filecheck %s

// CHECK: func @main({{.*}}) -> tensor<2x3xf32>
func.func @main(%x: tensor<2x3xf32>, %go: tensor<i1>) -> tensor<*xf32> {
  %r = tf_executor.graph {
    // CHECK: NextIteration.Source : tensor<2x3xf32>
    %again:3 = tf_executor.NextIteration.Source : tensor<*xf32>
    %first:2 = tf_executor.Enter %x frame "loop" : (tensor<2x3xf32>) -> (tensor<*xf32>, !tf_executor.control)
    %now:3 = tf_executor.Merge %first#0, %again#0 : tensor<*xf32>
    %ways:3 = tf_executor.Switch %now#0, %go : tensor<*xf32>
    %next:2 = tf_executor.island wraps "tf.Tanh"(%ways#1) : (tensor<*xf32>) -> tensor<*xf32>
    tf_executor.NextIteration.Sink[%again#1] %next#0 : tensor<*xf32>
    %last:2 = tf_executor.Exit %ways#0 : tensor<*xf32>
    tf_executor.fetch %last#0 : tensor<*xf32>
  }
  return %r : tensor<*xf32>
}
