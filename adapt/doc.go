// Package adapt transfers a classifier from a labeled source domain to an unlabeled target domain, using the geodesic
// between their PCA subspaces.
//
// The method is that of Zheng, Liu, Chellappa and Phillips, "A Grassmann Manifold-based Domain Adaptation Approach"
// (ICPR 2012). [Fit] trains a [Model], and [GeodesicFactor] computes the metric alone. The package needs no cgo.
package adapt
