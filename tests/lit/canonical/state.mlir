// RUN: tflower-opt %s -canonicalize | FileCheck %s

// CHECK-LABEL: @read_through_cast(
// CHECK-NEXT: %0 = "tf.ReadVariableOp"(%arg0)
// CHECK-NEXT: return %0
func.func @read_through_cast(%h: tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<2xf32> {
  %c = "tf.Cast"(%h) : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<*x!tf_type.resource>
  %a = "tf.ReadVariableOp"(%c) : (tensor<*x!tf_type.resource>) -> tensor<2xf32>
  return %a : tensor<2xf32>
}

// CHECK-LABEL: @old_variable(
// CHECK-NEXT: %0 = "tf.VariableV2"() <{container = "", shape = #tf_type.shape<2>, shared_name = "v"}>
// CHECK-NEXT: %1 = "tf.Identity"(%0)
// CHECK-NEXT: return %1
func.func @old_variable() -> tensor<2xf32> {
  %v = "tf.Variable"() {container = "", dtype = f32, shape = #tf_type.shape<2>, shared_name = "v"} : () -> tensor<2x!tf_type.f32ref>
  %a = "tf.Identity"(%v) : (tensor<2x!tf_type.f32ref>) -> tensor<2xf32>
  return %a : tensor<2xf32>
}

// CHECK-LABEL: @list_item(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<0> : tensor<i32>}>
// CHECK-NEXT: %0 = "tf.GatherV2"(%arg0, %arg2, %cst) <{batch_dims = 0 : i64}>
// CHECK-NEXT: return %0
func.func @list_item(%x: tensor<5x3xf32>, %s: tensor<1xi32>, %i: tensor<i32>) -> tensor<3xf32> {
  %l = "tf.TensorListFromTensor"(%x, %s) : (tensor<5x3xf32>, tensor<1xi32>) -> tensor<!tf_type.variant<tensor<3xf32>>>
  %a = "tf.TensorListGetItem"(%l, %i, %s) : (tensor<!tf_type.variant<tensor<3xf32>>>, tensor<i32>, tensor<1xi32>) -> tensor<3xf32>
  return %a : tensor<3xf32>
}

// CHECK-LABEL: @named_table(
// CHECK-NEXT: %0 = "tf.HashTableV2"()
// CHECK-NEXT: %1 = "tf.LookupTableSizeV2"(%0)
// CHECK-NEXT: return %1
func.func @named_table() -> tensor<i64> {
  %t = "tf.HashTable"() {key_dtype = i64, value_dtype = i32, shared_name = "t"} : () -> tensor<*x!tf_type.stringref>
  %a = "tf.LookupTableSize"(%t) : (tensor<*x!tf_type.stringref>) -> tensor<i64>
  return %a : tensor<i64>
}

// CHECK-LABEL: @nameless_table_with_two_users(
// CHECK-NEXT: %0 = "tf.HashTable"() <{key_dtype = i64, value_dtype = i32}>
// CHECK-NEXT: %1 = "tf.LookupTableSize"(%0)
// CHECK-NEXT: %2 = "tf.LookupTableFind"(%0, %arg0, %arg1)
// CHECK-NEXT: return %1, %2
func.func @nameless_table_with_two_users(%k: tensor<i64>, %d: tensor<i32>) -> (tensor<i64>, tensor<i32>) {
  %t = "tf.HashTable"() {key_dtype = i64, value_dtype = i32} : () -> tensor<*x!tf_type.stringref>
  %a = "tf.LookupTableSize"(%t) : (tensor<*x!tf_type.stringref>) -> tensor<i64>
  %b = "tf.LookupTableFind"(%t, %k, %d) : (tensor<*x!tf_type.stringref>, tensor<i64>, tensor<i32>) -> tensor<i32>
  return %a, %b : tensor<i64>, tensor<i32>
}
