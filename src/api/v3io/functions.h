#pragma once

#include "api/v3io/call.h"

// The functions of the web API, by the file that defines them. routes.cc gives each its role.
namespace sheaf::v3io {

// item_functions.cc
Status GetItem(Call& call);
Status PutItem(Call& call);
Status UpdateItem(Call& call);
Status GetItems(Call& call);

// operation_functions.cc
Status Transact(Call& call);
Status BatchGetItem(Call& call);
Status BatchWriteItem(Call& call);

// directory_functions.cc
Status GetClusterMD(Call& call);
Status DirSetAttr(Call& call);
Status Rename(Call& call);
Status CreateContainer(Call& call);
Status DeleteContainer(Call& call);
Status MeasureTable(Call& call);
Status SplitRegion(Call& call);
Status MergeRegions(Call& call);

// definition_functions.cc
Status CreateTable(Call& call);
Status SetTable(Call& call);
Status StageTable(Call& call);
Status DescribeTable(Call& call);
Status ListTables(Call& call);

// recovery_functions.cc
Status DropTable(Call& call);
Status ListDropped(Call& call);
Status UndropTable(Call& call);
Status CopyTable(Call& call);
Status DeleteRows(Call& call);

// index_functions.cc
Status CreateIndex(Call& call);
Status DropIndex(Call& call);

// change_functions.cc
Status GetChanges(Call& call);

// schema_functions.cc
Status GetSchema(Call& call);
Status SetSchema(Call& call);
Status MergeSchema(Call& call);
Status InferSchema(Call& call);

// write_rows.cc
Status WriteRows(Call& call);

// query_functions.cc
Status Query(Call& call);
Status PlanQuery(Call& call);

// stream_functions.cc, put_records.cc and get_records.cc
Status CreateStream(Call& call);
Status UpdateStream(Call& call);
Status DescribeStream(Call& call);
Status PutRecords(Call& call);
Status SeekShard(Call& call);
Status GetRecords(Call& call);

// key_functions.cc
Status CreateKey(Call& call);
Status ListKeys(Call& call);
Status DescribeKey(Call& call);
Status RevokeKey(Call& call);

// file_functions.cc
Status GetStatus(Call& call);
Status ListStatus(Call& call);
Status SetStatus(Call& call);
Status Create(Call& call);
Status Truncate(Call& call);

}  // namespace sheaf::v3io
