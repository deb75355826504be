#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Python,
    /// TypeScript too.
    JavaScript,
    Rust,
    Go,
}

/// What a node is, in terms that the languages share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Comment,
    Import,
    /// A decorator, or a Rust attribute.
    Attribute,
    Function,
    Lambda,
    /// A class, a module, an `impl` or a trait.
    Container,
    Parameters,
    Block,
    /// An expression that stands as a statement.
    Statement,
    /// It gives a new name a value. In Python every assignment is one.
    Declaration,
    Assignment,
    Return,
    Throw,
    If,
    /// An arm of a `match` or a `switch`.
    Case,
    Call,
    Arguments,
    Member,
    Index,
    Binary,
    /// A key with its value.
    Pair,
    /// A list, a map, a tuple or a struct that is written out.
    Collection,
    Name,
    Text,
    Number,
    Bool,
    Null,
    Other,
}

impl Language {
    pub(crate) fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "py" => Self::Python,
            "js" | "cjs" | "mjs" | "jsx" | "ts" | "cts" | "mts" | "tsx" => Self::JavaScript,
            "rs" => Self::Rust,
            "go" => Self::Go,
            _ => return None,
        })
    }

    /// One error then keeps every test of a package from running.
    pub(crate) fn is_compiled(self) -> bool {
        matches!(self, Self::Rust | Self::Go)
    }

    #[cfg(feature = "grammars")]
    pub(super) fn grammar(self, path: &str) -> Option<tree_sitter::Language> {
        Some(match self {
            Self::Python => tree_sitter_python::LANGUAGE.into(),
            // The TSX grammar reads JavaScript too, but not TypeScript's `<T>value`.
            Self::JavaScript if path.ends_with("ts") => {
                tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()
            }
            Self::JavaScript => tree_sitter_typescript::LANGUAGE_TSX.into(),
            Self::Rust => tree_sitter_rust::LANGUAGE.into(),
            Self::Go => tree_sitter_go::LANGUAGE.into(),
        })
    }

    #[cfg(not(feature = "grammars"))]
    pub(super) fn grammar(self, _: &str) -> Option<tree_sitter::Language> {
        None
    }
}

impl Kind {
    /// Of a named node that its grammar calls `name`.
    pub(super) fn of(name: &str) -> Self {
        match name {
            "comment" | "line_comment" | "block_comment" => Self::Comment,
            "import_statement"
            | "import_from_statement"
            | "future_import_statement"
            | "import_declaration"
            | "use_declaration"
            | "extern_crate_declaration" => Self::Import,
            "decorator" | "attribute_item" | "inner_attribute_item" => Self::Attribute,
            "function_definition"
            | "function_declaration"
            | "generator_function_declaration"
            | "method_definition"
            | "method_declaration"
            | "function_item" => Self::Function,
            "lambda"
            | "arrow_function"
            | "function_expression"
            | "closure_expression"
            | "func_literal" => Self::Lambda,
            "class_definition"
            | "class_declaration"
            | "abstract_class_declaration"
            | "mod_item"
            | "impl_item"
            | "trait_item" => Self::Container,
            "parameters" | "formal_parameters" | "parameter_list" | "lambda_parameters" => {
                Self::Parameters
            }
            "block" | "statement_block" | "statement_list" | "declaration_list" | "class_body" => {
                Self::Block
            }
            "expression_statement" => Self::Statement,
            "assignment"
            | "variable_declarator"
            | "let_declaration"
            | "short_var_declaration"
            | "var_spec"
            | "const_spec"
            | "const_item"
            | "static_item" => Self::Declaration,
            "assignment_expression" | "assignment_statement" | "augmented_assignment" => {
                Self::Assignment
            }
            "return_statement" | "return_expression" => Self::Return,
            "raise_statement" | "throw_statement" => Self::Throw,
            "if_statement"
            | "if_expression"
            | "elif_clause"
            | "ternary_expression"
            | "conditional_expression" => Self::If,
            "case_clause" | "switch_case" | "match_arm" | "expression_case" => Self::Case,
            "call" | "call_expression" | "new_expression" | "macro_invocation" => Self::Call,
            "argument_list" | "arguments" => Self::Arguments,
            "attribute"
            | "member_expression"
            | "field_expression"
            | "selector_expression"
            | "scoped_identifier" => Self::Member,
            "subscript" | "subscript_expression" | "index_expression" => Self::Index,
            "binary_expression"
            | "binary_operator"
            | "boolean_operator"
            | "comparison_operator" => Self::Binary,
            "pair" | "keyed_element" | "field_initializer" | "keyword_argument" => Self::Pair,
            "list"
            | "tuple"
            | "set"
            | "dictionary"
            | "array"
            | "object"
            | "array_expression"
            | "tuple_expression"
            | "field_initializer_list"
            | "literal_value" => Self::Collection,
            "identifier"
            | "property_identifier"
            | "field_identifier"
            | "type_identifier"
            | "package_identifier"
            | "shorthand_property_identifier"
            | "shorthand_property_identifier_pattern" => Self::Name,
            "string"
            | "template_string"
            | "string_literal"
            | "raw_string_literal"
            | "interpreted_string_literal"
            | "char_literal"
            | "rune_literal" => Self::Text,
            "integer" | "float" | "number" | "integer_literal" | "float_literal"
            | "int_literal" => Self::Number,
            "true" | "false" | "boolean_literal" => Self::Bool,
            "none" | "null" | "undefined" | "nil" => Self::Null,
            _ => Self::Other,
        }
    }

    pub(crate) fn is_literal(self) -> bool {
        matches!(self, Self::Text | Self::Number | Self::Bool | Self::Null)
    }

    pub(crate) fn is_callable(self) -> bool {
        matches!(self, Self::Function | Self::Lambda)
    }
}
