package io.iguaz.v3io.hcfs;

import io.sheaf.hadoop.SheafFileSystem;

/** The name that V3IO's users have in fs.v3io.impl. */
public final class V3IOFileSystem extends SheafFileSystem {}
