version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  except:
    - COMMENT_FIELD
    - COMMENT_ENUM_VALUE
    - COMMENT_ONEOF
