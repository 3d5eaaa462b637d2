package onnx

// The field numbers of onnx.proto, named after their message and field.
const (
	modelIRVersionField    = 1
	modelProducerNameField = 2
	modelGraphField        = 7
	modelOpsetImportField  = 8

	opsetDomainField  = 1
	opsetVersionField = 2

	graphNodeField        = 1
	graphNameField        = 2
	graphInitializerField = 5
	graphInputField       = 11
	graphOutputField      = 12

	nodeInputField     = 1
	nodeOutputField    = 2
	nodeNameField      = 3
	nodeOperatorField  = 4
	nodeAttributeField = 5
	nodeDomainField    = 7

	attributeNameField = 1
	attributeIntField  = 3
	attributeIntsField = 8
	attributeTypeField = 20

	tensorDimensionField    = 1
	tensorDataTypeField     = 2
	tensorNameField         = 8
	tensorRawDataField      = 9
	tensorExternalDataField = 13
	tensorDataLocationField = 14

	entryKeyField   = 1
	entryValueField = 2

	valueInfoNameField = 1
	valueInfoTypeField = 2

	typeTensorField        = 1
	tensorTypeElementField = 1
	tensorTypeShapeField   = 2
	shapeDimensionField    = 1
	dimensionValueField    = 1
)

// Enumeration values of onnx.proto.
const (
	attributeTypeInt    = 2
	attributeTypeInts   = 7
	dataLocationDefault = 0
)
