// RUN: tflower-opt %s -tf-leave-executor -split-input-file -verify-diagnostics
// RUN: not tflower-opt %s -tf-executor-to-functional-conversion -split-input-file 2>&1 | FileCheck %s

// CHECK: error: 'tf_executor.Switch' op is not supported for lifting {{.*}} run -tf-raise-v1-control-flow first
func.func @no_merge(%p: tensor<i1>) -> tensor<i1> {
  %0 = tf_executor.graph {
    %s:3 = tf_executor.Switch %p, %p : tensor<i1>
    // expected-error @+1 {{operand 0 is dead on one side of a Switch}}
    tf_executor.fetch %s#1 : tensor<i1>
  }
  return %0 : tensor<i1>
}

// -----

func.func @race(%p: tensor<i1>, %q: tensor<i1>) -> tensor<i1> {
  %0 = tf_executor.graph {
    %s:3 = tf_executor.Switch %p, %p : tensor<i1>
    %t:3 = tf_executor.Switch %q, %q : tensor<i1>
    // expected-error @+1 {{its inputs do not come from different sides of one Switch}}
    %m:3 = tf_executor.Merge %s#0, %t#1 : tensor<i1>
    tf_executor.fetch %m#0 : tensor<i1>
  }
  return %0 : tensor<i1>
}

// -----

func.func @exit_without_switch(%p: tensor<i1>) -> tensor<i1> {
  %0 = tf_executor.graph {
    %e:2 = tf_executor.Enter %p frame "f" constant : tensor<i1>
    %c:2 = tf_executor.LoopCond %e#0 : tensor<i1>
    // expected-error @+1 {{does not follow the false side of a Switch on a LoopCond}}
    %o:2 = tf_executor.Exit %e#0 : tensor<i1>
    tf_executor.fetch %o#0 : tensor<i1>
  }
  return %0 : tensor<i1>
}

// -----

func.func @two_frames(%p: tensor<i1>) {
  tf_executor.graph {
    %e:2 = tf_executor.Enter %p frame "f" constant : tensor<i1>
    %f:2 = tf_executor.Enter %p frame "g" constant : tensor<i1>
    // expected-error @+1 {{its inputs lie in different frames}}
    %a = tf_executor.island wraps "tf.Both"(%e#0, %f#0) : (tensor<i1>, tensor<i1>) -> ()
    tf_executor.fetch
  }
  return
}
