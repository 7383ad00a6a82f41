sheaf_layer(expr
  SOURCES arrays.cc builder.cc compare.cc condition.cc evaluator.cc functions.cc lexer.cc
          operators.cc parser.cc pattern.cc program.cc update.cc workspace.cc
  PUBLIC sheaf_model
  PRIVATE absl::flat_hash_map PkgConfig::re2)
