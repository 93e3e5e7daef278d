package controller

// Shard is the reconciler of a manager with a watch filter.
var Shard = (*Reconciler).shard
